package dev.glasshive.cluster;

import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.core.state.Store;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes each change of the cluster's keys to the part that it concerns, in etcd's order, under this object's lock. */
final class ClusterWatch implements Consumer<PrefixWatcher.Update> {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterWatch.class);

    private final Node node;
    private volatile Optional<String> objectionAtStart = Optional.empty();
    private boolean first = true;

    ClusterWatch(Node node) {
        this.node = node;
    }

    /** Against one of the nodes that were there at first. */
    Optional<String> objection() {
        return objectionAtStart;
    }

    /** Those whose lease has lapsed, and that do not answer either. */
    synchronized void dropLapsed() {
        node.roster.links().stream()
                .filter(link -> link.lapsed && !link.isUsable())
                .map(NodeLink::id)
                .toList()
                .forEach(this::drop);
    }

    @Override
    public synchronized void accept(PrefixWatcher.Update update) {
        if (update.whole()) {
            replaceAll(update);
        } else {
            update.changes().forEach(this::take);
        }
    }

    /** The leader comes last, since a new term starts from all the rest. */
    private void replaceAll(PrefixWatcher.Update update) {
        Set<String> gone = new HashSet<>();
        node.roster.links().forEach(link -> gone.add(Keys.NODES + link.id()));
        node.routes
                .recorded()
                .forEach((id, copies) -> copies.keySet().forEach(key -> gone.add(new Keys.Place(id, key).name())));
        PrefixWatcher.Change leader = deletion(Keys.LEADER);
        for (PrefixWatcher.Change change : update.changes()) {
            gone.remove(change.key());
            if (change.key().equals(Keys.LEADER)) {
                leader = change;
            } else if (!change.key().startsWith(Keys.NOTICES)) {
                take(change);
            }
        }
        gone.forEach(key -> take(deletion(key)));
        // What this node has written as the leader may have gone with a restore.
        node.leadership.follow(Store.ABSENT);
        take(leader);
        if (!first) {
            node.events.gap("etcd has dropped changes before this node read them");
        }
        first = false;
    }

    private void take(PrefixWatcher.Change change) {
        String key = change.key();
        if (key.startsWith(Keys.COPIES)) {
            Keys.Place.parse(key)
                    .ifPresent(place -> node.routes.record(
                            place,
                            change.value().map(Keys::decode),
                            place.node().equals(node.id())));
        } else if (key.startsWith(Keys.NODES)) {
            takeMember(key.substring(Keys.NODES.length()), change);
        } else if (key.startsWith(Keys.NOTICES) && !key.equals(Keys.NOTICES + node.id())) {
            node.notices.hear(key.substring(Keys.NOTICES.length()), change.value());
        } else if (key.equals(Keys.LEADER)) {
            node.leadership.follow(node.holdsLease(change.lease()) ? change.revision() : Store.ABSENT);
            node.roster.setLeader(change.value().orElse(""));
            node.review(false);
        }
    }

    private void takeMember(String id, PrefixWatcher.Change change) {
        Optional<Member> member =
                change.value().flatMap(value -> Member.decode(id, value)).filter(this::admits);
        NodeLink known = node.roster.link(id);
        if (known != null && (member.isEmpty() || (member.get().equals(known.member) && known.isUsable()))) {
            known.lapsed = member.isEmpty();
            known.check();
        } else if (member.isPresent()) {
            drop(id);
            node.roster.add(member.get());
            node.leadership
                    .director()
                    .ifPresent(director -> director.joined(member.get().size()));
            node.routes.review(id, false);
        }
        dropLapsed();
        if (id.equals(node.id())) {
            node.review(change.value().isEmpty());
        }
    }

    private void drop(String id) {
        if (node.roster.remove(id)) {
            node.leadership.director().ifPresent(director -> director.left(id));
            node.routes.review(id, true);
        }
    }

    private boolean admits(Member member) {
        Optional<String> objection = member.objection(node.credentials, node.usesTls());
        if (objection.isPresent() && first) {
            objectionAtStart = objection;
        } else {
            objection.ifPresent(why -> LOG.error("{}, so it is left out", why));
        }
        return objection.isEmpty();
    }

    private static PrefixWatcher.Change deletion(String key) {
        return new PrefixWatcher.Change(key, Optional.empty(), Store.ABSENT, 0);
    }
}
