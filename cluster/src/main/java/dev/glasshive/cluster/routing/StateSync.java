package dev.glasshive.cluster.routing;

import dev.glasshive.cluster.etcd.EtcdStore;
import dev.glasshive.cluster.etcd.PrefixWatcher.Change;
import dev.glasshive.cluster.membership.Lease;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.StateEntry;
import dev.glasshive.cluster.wire.StateReply;
import dev.glasshive.cluster.wire.StateRequest;
import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Keeps a node from answering by an old state. One that has lost etcd catches up from the other nodes. It would otherwise serve a vmodel's old target for as long
 * as it is cut off. Dropping readiness would not do, since a last change that only one node has heard of would leave all
 * others unready while etcd is away.
 */
public final class StateSync {
    private static final int PEERS_ASKED = 3;
    private static final long SAME_TIME_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final EtcdStore store;
    private final MemberList members;
    private final Lease lease;
    private final Clock clock;
    private final Executor background;

    /** The nodes that have yet to answer. */
    private final Set<String> asked = ConcurrentHashMap.newKeySet();

    private final AtomicBoolean catchingUp = new AtomicBoolean();

    /** When this node was last known to be running and to follow the state. */
    private volatile long checkedNanos;

    /** When this node last had etcd, or the node whose state it has taken over did. */
    private volatile long followedNanos;

    private volatile boolean started;

    public StateSync(EtcdStore store, MemberList members, Lease lease, Clock clock, Executor background) {
        this.lease = lease;
        this.followedNanos = clock.nanoTime();
        this.clock = clock;
        this.background = background;
        this.store = store;
        this.members = members;
    }

    /** Called twice a second. */
    public void check() {
        if (lease.isLate()) {
            askPeers();
        } else {
            followedNanos = clock.nanoTime();
        }
        if (!hasBeenPaused()) {
            checkedNanos = clock.nanoTime();
            started = true;
        } else if (catchingUp.compareAndSet(false, true)) {
            // A step begins by catching up with etcd. If that is away, the other nodes get the same time to answer.
            CompletableFuture<Boolean> done = new CompletableFuture<>();
            CompletableFuture.supplyAsync(() -> store.atomically(() -> true), background)
                    .thenAccept(done::complete);
            done.completeOnTimeout(false, TIMEOUT.toSeconds(), TimeUnit.SECONDS).thenRun(() -> {
                checkedNanos = clock.nanoTime();
                catchingUp.set(false);
            });
        }
    }

    /** Whether the process has stood still, as in a frozen machine, and has not caught up since. */
    boolean hasBeenPaused() {
        return started && clock.nanoTime() - checkedNanos > Lease.TIME_TO_LIVE.toNanos();
    }

    /** Asks a few nodes at random. One of an earlier release answers with an error. */
    private void askPeers() {
        List<NodeLink> peers =
                new ArrayList<>(members.others().filter(NodeLink::isUsable).toList());
        Collections.shuffle(peers);
        Change head = store.head();
        StateRequest request = StateRequest.newBuilder()
                .setHead(write(head))
                .setAgeNanos(ageNanos())
                .build();
        for (NodeLink peer : peers.subList(0, Math.min(PEERS_ASKED, peers.size()))) {
            if (asked.add(peer.id())) {
                peer.ask(NodeMethod.STATE, request, StateReply.parser(), TIMEOUT)
                        .thenCompose(reply -> adopt(reply, head))
                        .whenComplete((done, failure) -> asked.remove(peer.id()));
            }
        }
    }

    /**
     * The higher revision counts if both nodes lost etcd at about the same time. Otherwise the state of the one that has had it
     * longer counts, since a restore may have taken revisions back.
     */
    public CompletableFuture<StateReply> answer(StateRequest request) {
        Change head = store.head();
        long age = ageNanos();
        long lead = request.getAgeNanos() - age;
        boolean isBetter = lead > SAME_TIME_NANOS
                ? !write(head).equals(request.getHead())
                : lead >= -SAME_TIME_NANOS
                        && head.revision() > request.getHead().getRevision();
        return isBetter
                ? store.snapshot()
                        .thenApply(all -> StateReply.newBuilder()
                                .setAgeNanos(age)
                                .addAllEntries(
                                        all.stream().map(StateSync::write).toList())
                                .build())
                : CompletableFuture.completedFuture(StateReply.getDefaultInstance());
    }

    private CompletableFuture<Boolean> adopt(StateReply reply, Change expected) {
        long theirs = clock.nanoTime() - reply.getAgeNanos();
        return reply.getEntriesCount() == 0
                ? CompletableFuture.completedFuture(false)
                : store.adopt(
                                reply.getEntriesList().stream()
                                        .map(StateSync::read)
                                        .toList(),
                                expected)
                        .whenComplete((adopted, failure) -> {
                            if (failure == null && adopted) {
                                followedNanos = theirs;
                            }
                        });
    }

    /** For how long this node may have missed changes. */
    private long ageNanos() {
        long now = clock.nanoTime();
        return Math.min(now - followedNanos, now - store.heardNanos());
    }

    private static StateEntry write(Change change) {
        StateEntry.Builder entry = StateEntry.newBuilder().setKey(change.key()).setRevision(change.revision());
        change.value().ifPresent(entry::setValue);
        return entry.build();
    }

    private static Change read(StateEntry entry) {
        return new Change(
                entry.getKey(),
                Optional.of(entry.getValue()).filter(value -> entry.hasValue()),
                entry.getRevision(),
                0);
    }
}
