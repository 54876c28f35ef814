package dev.glasshive.cluster;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.cluster.membership.Lease;
import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.protocol.ReplicaId;
import dev.glasshive.cluster.reporting.NodeReporter;
import dev.glasshive.cluster.reporting.NoticeExchange;
import dev.glasshive.cluster.routing.RoutingTable;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.state.Store;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Passes each change of the cluster's keys to the part that it concerns, in etcd's order. This object's lock is held
 * meanwhile, so it comes before those of {@link Leadership}, the models and the event bus.
 */
final class ClusterWatch implements Consumer<PrefixWatcher.Update> {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterWatch.class);

    private final MemberList members;
    private final Lease lease;
    private final Leadership leadership;
    private final RoutingTable routes;
    private final NodeReporter reporter;
    private final NoticeExchange notices;
    private final Function<Member, Optional<String>> incompatibility;

    /** The replicas that etcd lists, by node, including this one. */
    @GuardedBy("this")
    private final Map<String, Map<VersionKey, ReplicaRecord>> recorded = new HashMap<>();

    @GuardedBy("this")
    private Optional<String> incompatibilityAtStart = Optional.empty();

    @GuardedBy("this")
    private boolean firstListing = true;

    /** {@code incompatibility} gives the reason, if any, why this node cannot work with a member. */
    ClusterWatch(
            MemberList members,
            Lease lease,
            Leadership leadership,
            RoutingTable routes,
            NodeReporter reporter,
            NoticeExchange notices,
            Function<Member, Optional<String>> incompatibility) {
        this.members = members;
        this.lease = lease;
        this.leadership = leadership;
        this.routes = routes;
        this.reporter = reporter;
        this.notices = notices;
        this.incompatibility = incompatibility;
    }

    /** Returns why this node cannot work with one of the nodes that were members when it started. */
    synchronized Optional<String> incompatibilityAtStart() {
        return incompatibilityAtStart;
    }

    synchronized void removeDeadMembers() {
        members.links().stream()
                .filter(NodeLink::isDead)
                .map(NodeLink::id)
                .toList()
                .forEach(this::removeMember);
    }

    @Override
    public synchronized void accept(PrefixWatcher.Update update) {
        if (update.full()) {
            replaceAll(update);
        } else {
            update.changes().forEach(this::apply);
        }
    }

    /** The leader's key is applied last, since a new term starts from the members and replicas. */
    private synchronized void replaceAll(PrefixWatcher.Update update) {
        Set<String> gone = new HashSet<>();
        members.links().forEach(link -> gone.add(ClusterKeys.NODES + link.id()));
        recorded.forEach((id, replicas) ->
                replicas.keySet().forEach(key -> gone.add(new ReplicaId(id, key).etcdKey())));
        PrefixWatcher.Change leader = deletion(ClusterKeys.LEADER);
        for (PrefixWatcher.Change change : update.changes()) {
            gone.remove(change.key());
            if (change.key().equals(ClusterKeys.LEADER)) {
                leader = change;
            } else if (!change.key().startsWith(ClusterKeys.NOTICES)) {
                apply(change);
            }
        }
        gone.forEach(key -> apply(deletion(key)));
        // A restore of etcd may have undone what this node wrote as the leader, so its term starts again.
        leadership.endTerm();
        apply(leader);
        if (!firstListing) {
            notices.onHistoryLost();
        }
        firstListing = false;
    }

    private synchronized void apply(PrefixWatcher.Change change) {
        String key = change.key();
        if (key.startsWith(ClusterKeys.REPLICAS)) {
            ReplicaId.parse(key)
                    .ifPresent(replica -> onReplica(replica, change.value().map(ClusterKeys::decode)));
        } else if (key.startsWith(ClusterKeys.NODES)) {
            onMember(key.substring(ClusterKeys.NODES.length()), change);
        } else if (key.startsWith(ClusterKeys.NOTICES) && !key.equals(ClusterKeys.NOTICES + members.selfId())) {
            notices.onBatch(key.substring(ClusterKeys.NOTICES.length()), change.value());
        } else if (key.equals(ClusterKeys.LEADER)) {
            if (lease.isOwn(change.lease())) {
                leadership.startTerm(change.revision(), recorded);
            } else {
                leadership.endTerm();
            }
            members.setLeader(change.value().orElse(""));
            lease.wake(false);
            reporter.reportSoon();
        }
    }

    private synchronized void onReplica(ReplicaId replica, Optional<ReplicaRecord> record) {
        recorded.compute(replica.node(), (node, known) -> {
            Map<VersionKey, ReplicaRecord> replicas = known == null ? new HashMap<>() : known;
            replicas.compute(replica.key(), (key, old) -> record.orElse(null));
            return replicas.isEmpty() ? null : replicas;
        });
        if (!replica.node().equals(members.selfId())) {
            routes.update(replica, record, null);
        }
    }

    private synchronized void onMember(String id, PrefixWatcher.Change change) {
        Optional<Member> member =
                change.value().flatMap(value -> Member.decode(id, value)).filter(this::admits);
        NodeLink known = members.link(id);
        if (known != null && (member.isEmpty() || (member.get().equals(known.member()) && known.isUsable()))) {
            known.setLeaseExpired(member.isEmpty());
            known.pingIfSuspect();
        } else if (member.isPresent()) {
            removeMember(id);
            members.add(member.get());
            leadership.controller().ifPresent(controller -> controller.joined(member.get()));
            notifyVersionsOn(id, false);
        }
        removeDeadMembers();
        if (id.equals(members.selfId())) {
            lease.wake(change.value().isEmpty());
            reporter.reportSoon();
        }
    }

    private synchronized void removeMember(String id) {
        if (members.remove(id)) {
            leadership.controller().ifPresent(controller -> controller.left(id));
            notifyVersionsOn(id, true);
        }
    }

    /** A node's replicas count only while it is a member, so their versions' states change when it joins or leaves. */
    private synchronized void notifyVersionsOn(String node, boolean lost) {
        recorded.getOrDefault(node, Map.of()).keySet().forEach(key -> routes.notifyVersion(key, lost));
    }

    private synchronized boolean admits(Member member) {
        Optional<String> problem = incompatibility.apply(member);
        if (problem.isPresent() && firstListing) {
            incompatibilityAtStart = problem;
        } else {
            problem.ifPresent(why -> LOG.error("{}, so it is left out", why));
        }
        return problem.isEmpty();
    }

    private static PrefixWatcher.Change deletion(String key) {
        return new PrefixWatcher.Change(key, Optional.empty(), Store.ABSENT, 0);
    }
}
