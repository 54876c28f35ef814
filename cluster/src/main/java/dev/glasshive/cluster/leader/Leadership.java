package dev.glasshive.cluster.leader;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Empty;
import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.FencedWriter;
import dev.glasshive.cluster.membership.Lease;
import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.protocol.ReplicaId;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and ends this node's terms as the leader, as the leader's key in etcd changes. */
public final class Leadership implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
    private static final Duration COMMAND_TIMEOUT = Duration.ofSeconds(30);
    private static final int CHECKS_TO_RESIGN = 30;

    private final Etcd etcd;
    private final Timers timers;
    private final MemberList members;
    private final Lease lease;
    private final ExecutorService thread = Threads.pool("leader", 1);
    private final ExecutorService writerThread = Threads.pool("ledger", 1);
    private volatile @Nullable Scheduler scheduler;
    /** Read without a lock. Written under this object's lock, which is taken before the {@link FencedWriter}'s. */
    private volatile @Nullable Term term;
    /** The checks in a row at which this node has led and no other has reported. No two checks overlap. */
    private int checksAlone;

    private record Term(long fence, LeaderController controller, FencedWriter writer) {}

    public Leadership(Etcd etcd, Timers timers, MemberList members, Lease lease) {
        this.etcd = etcd;
        this.timers = timers;
        this.members = members;
        this.lease = lease;
    }

    /** Must be called before the first term. */
    public void prepare(Function<Executor, Scheduler> schedulers) {
        scheduler = schedulers.apply(thread);
    }

    public boolean leads() {
        return term != null && lease.isFresh();
    }

    /** Returns empty outside a term. */
    public Optional<LeaderController> controller() {
        return Optional.ofNullable(term).map(Term::controller);
    }

    /** Returns zeros outside a term. */
    public ClusterTotals totals() {
        return controller().map(LeaderController::totals).orElse(ClusterTotals.NONE);
    }

    /**
     * Starts a term, unless the current one has this fence.
     *
     * @param fence the revision of the leader's key, which this node's lease holds
     * @param recorded the replicas that etcd lists, by node; they are copied
     */
    public synchronized void startTerm(long fence, Map<String, Map<VersionKey, ReplicaRecord>> recorded) {
        if (term != null && term.fence == fence) {
            return;
        }
        endTerm();
        Map<String, Map<Key, ReplicaRecord>> inherited = new HashMap<>();
        recorded.forEach((node, replicas) -> replicas.forEach((key, record) ->
                inherited.computeIfAbsent(node, id -> new HashMap<>()).put(Envelope.write(key), record)));
        FencedWriter writer = new FencedWriter(etcd, writerThread, ClusterKeys.PREFIX + ClusterKeys.LEADER, fence);
        List<Member> nodes = members.links().stream().map(NodeLink::member).toList();
        term = new Term(
                fence,
                new LeaderController(requireNonNull(scheduler), thread, timers, effects(writer), nodes, inherited),
                writer);
    }

    public synchronized void endTerm() {
        Term ended = term;
        if (ended != null) {
            term = null;
            ended.writer.close();
            ended.controller.close();
        }
    }

    /** Called twice a second. A leader that renews its lease but that no node reaches would block elections for good. */
    public void resignIfCutOff(String ownAddress) {
        ClusterTotals totals = totals();
        checksAlone = leads() && totals.nodes() > 1 && totals.reportingNodes() <= 1 ? checksAlone + 1 : 0;
        if (checksAlone == CHECKS_TO_RESIGN) {
            LOG.warn(
                    "no other node reaches this one at {} (--advertise-host, --rpc-port), so it gives up the leadership",
                    ownAddress);
            lease.resign();
        }
    }

    @Override
    public void close() {
        endTerm();
        writerThread.shutdown();
        thread.shutdown();
    }

    private LeaderEffects effects(FencedWriter writer) {
        return new LeaderEffects() {
            @Override
            public CompletableFuture<?> record(String id, Key key, Optional<ReplicaRecord> record) {
                return writer.write(
                        ClusterKeys.PREFIX + new ReplicaId(id, Envelope.read(key)).etcdKey(),
                        record.map(ClusterKeys::encode));
            }

            @Override
            public CompletableFuture<?> command(String id, ReplicaCommand command) {
                NodeLink link = members.link(id);
                return link == null
                        ? CompletableFuture.failedFuture(Refusal.rejected("the node has left"))
                        : link.ask(NodeMethod.COMMAND, command, Empty.parser(), COMMAND_TIMEOUT);
            }
        };
    }
}
