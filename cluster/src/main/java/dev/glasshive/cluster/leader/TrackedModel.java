package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.Facts;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.common.Backoff;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A version that has a copy in the cluster, or is to get one. */
final class TrackedModel implements Model {
    final LeaderController director;
    final List<TrackedReplica> copies = new ArrayList<>(1);

    Facts facts;
    /** Until the scheduler has found it a node, or refused it. */
    @Nullable
    ReplicaDemand order;
    /** After a further copy has failed. */
    @Nullable
    Backoff pause;
    /** Since its copies last changed, or were last needed. */
    long calmSinceNanos;

    /** One for each node at most, since a node asks once for all of its requests. */
    private List<CompletableFuture<PlaceReply>> askers = List.of();

    private boolean loaded;
    /** The nodes on which, by those who ask now, it has just failed to load. */
    List<String> failedOn = List.of();

    TrackedModel(LeaderController director, Facts facts) {
        this.director = director;
        this.facts = facts;
    }

    @Override
    public String name() {
        return facts.getKey().getName();
    }

    @Override
    public long version() {
        return facts.getNumber();
    }

    @Override
    public String type() {
        return facts.getType();
    }

    @Override
    public String framework() {
        return facts.getFramework();
    }

    @Override
    public boolean isPinned() {
        return facts.getPinned();
    }

    /** A copy in quarantine keeps its place, so nobody asks for another. */
    @Override
    public Optional<String> quarantine() {
        return Optional.empty();
    }

    int askerCount() {
        return askers.size();
    }

    /** The loaded copies that count. */
    List<TrackedReplica> staying() {
        return copies.stream()
                .filter(copy -> copy.isLoaded() && copy.node.isUsable())
                .toList();
    }

    boolean isResting() {
        return pause != null && !pause.isOver(director.timers.nanoTime());
    }

    void await(CompletableFuture<PlaceReply> asker, List<String> failedNodes) {
        failedOn = Stream.concat(failedOn.stream(), failedNodes.stream())
                .distinct()
                .toList();
        askers = Stream.concat(askers.stream(), Stream.of(asker)).toList();
        changed();
    }

    void answer(PlaceReply reply) {
        askers.forEach(asker -> asker.complete(reply));
        askers = List.of();
        failedOn = List.of();
    }

    /** Whoever waits loads it where they are. */
    void giveUp() {
        answer(PlaceReply.getDefaultInstance());
        withdraw();
        if (copies.isEmpty()) {
            director.models.remove(facts.getKey(), this);
        }
    }

    /** Its copies, their nodes or its order have. */
    void changed() {
        if (director.closed) {
            return;
        }
        boolean now = copies.stream().anyMatch(TrackedReplica::isLoaded);
        director.modelsLoaded += (now ? 1 : 0) - (loaded ? 1 : 0);
        loaded = now;
        calmSinceNanos = director.timers.nanoTime();
        if (!askers.isEmpty()) {
            serveAskers();
        }
        if (copies.isEmpty() && order == null) {
            director.models.remove(facts.getKey(), this);
        } else if (copies.size() != facts.getReplicas() || copies.stream().anyMatch(copy -> !copy.node.isUsable())) {
            director.balancer.watch(this);
        }
    }

    private void serveAskers() {
        Optional<TrackedReplica> best = copies.stream()
                .filter(copy -> copy.takesRequests() && (copy.isLoaded() || !failedOn.contains(copy.node.id)))
                .max(Comparator.comparing(TrackedReplica::isLoaded));
        boolean noOther = !failedOn.isEmpty()
                && director.nodes.values().stream().noneMatch(node -> node.isUsable() && !failedOn.contains(node.id));
        if (best.isEmpty() && (noOther || !director.hasHope())) {
            giveUp();
        } else if (best.isEmpty() && (order == null || order.need() != Demand.Need.FIRST)) {
            withdraw();
            ReplicaDemand.place(this, Demand.Need.FIRST, null);
        } else if (best.isPresent() && best.get().isAnnounced()) {
            answer(PlaceReply.newBuilder().setNode(best.get().node.id).build());
            if (order != null && order.need() == Demand.Need.FIRST) {
                withdraw();
            }
        }
    }

    private void withdraw() {
        if (order != null) {
            order.withdraw();
            order = null;
        }
    }
}
