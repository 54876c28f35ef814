package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.scheduler.UseHistory;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.time.Backoff;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The leader's record of a version that has a replica in the cluster, or is about to get one. */
final class TrackedModel implements Model {
    final LeaderController controller;
    final List<TrackedReplica> replicas = new ArrayList<>(1);

    final UseHistory uses;
    VersionFacts facts;
    /** The pending demand, until the scheduler has placed or refused it. */
    @Nullable
    ReplicaDemand demand;
    /** Set after an additional replica has failed to load or to find a node. */
    @Nullable
    Backoff backoff;
    /** When the replicas last changed, or were last all needed. */
    long stableSinceNanos;

    /** The pending placement requests. Each node has one at most, since it asks once for all of its callers. */
    private List<CompletableFuture<PlaceReply>> waiters = List.of();

    private boolean loaded;
    /** The nodes on which the version has just failed to load, according to the waiters. */
    List<String> failedOn = List.of();

    TrackedModel(LeaderController controller, VersionFacts facts) {
        this.controller = controller;
        this.facts = facts;
        this.uses = controller.useHistories.of(facts.getKey().getName(), controller.timers.nanoTime());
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
    public String versionLabel() {
        return facts.getKey().getVersion();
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

    /** A quarantined replica stays on its node, so the scheduler is never asked for a replacement. */
    @Override
    public Optional<String> quarantine() {
        return Optional.empty();
    }

    int waiterCount() {
        return waiters.size();
    }

    /** Returns the loaded replicas on usable nodes. */
    List<TrackedReplica> activeReplicas() {
        return replicas.stream()
                .filter(replica -> replica.isLoaded() && replica.node.isUsable())
                .toList();
    }

    boolean isBackingOff() {
        return backoff != null && !backoff.isOver(controller.timers.nanoTime());
    }

    void await(CompletableFuture<PlaceReply> waiter, List<String> failedNodes) {
        failedOn = Stream.concat(failedOn.stream(), failedNodes.stream())
                .distinct()
                .toList();
        waiters = Stream.concat(waiters.stream(), Stream.of(waiter)).toList();
        changed();
    }

    void answer(PlaceReply reply) {
        waiters.forEach(waiter -> waiter.complete(reply));
        waiters = List.of();
        failedOn = List.of();
    }

    /** Tells the waiting nodes to load the version themselves. */
    void abandon() {
        answer(PlaceReply.getDefaultInstance());
        withdraw();
        if (replicas.isEmpty()) {
            controller.models.remove(facts.getKey(), this);
        }
    }

    /** Called after a change of the version's replicas, their nodes or its demand. */
    void changed() {
        if (controller.closed) {
            return;
        }
        boolean anyLoaded = replicas.stream().anyMatch(TrackedReplica::isLoaded);
        controller.modelsLoaded += (anyLoaded ? 1 : 0) - (loaded ? 1 : 0);
        loaded = anyLoaded;
        stableSinceNanos = controller.timers.nanoTime();
        if (!waiters.isEmpty()) {
            answerWaiters();
        }
        if (replicas.isEmpty() && demand == null) {
            controller.models.remove(facts.getKey(), this);
        } else if (replicas.size() != facts.getReplicas()
                || replicas.stream().anyMatch(replica -> !replica.node.isUsable())) {
            controller.balancer.watch(this);
        }
    }

    private void answerWaiters() {
        Optional<TrackedReplica> best = replicas.stream()
                .filter(replica ->
                        replica.takesRequests() && (replica.isLoaded() || !failedOn.contains(replica.node.id)))
                .max(Comparator.comparing(TrackedReplica::isLoaded));
        boolean noNodeMayLoad = (!failedOn.isEmpty() || (facts.getNeedsPython() && controller.usableNodes > 0))
                && controller.nodes.values().stream().noneMatch(node -> node.isUsable() && node.mayLoad(this));
        if (best.isEmpty() && (noNodeMayLoad || !controller.mayHaveUsableNode())) {
            abandon();
        } else if (best.isEmpty() && (demand == null || demand.need() != Demand.Need.FIRST)) {
            withdraw();
            ReplicaDemand.place(this, Demand.Need.FIRST, null);
        } else if (best.isPresent() && best.get().isAnnounced()) {
            answer(PlaceReply.newBuilder().setNode(best.get().node.id).build());
            if (demand != null && demand.need() == Demand.Need.FIRST) {
                withdraw();
            }
        }
    }

    private void withdraw() {
        if (demand != null) {
            demand.withdraw();
            demand = null;
        }
    }
}
