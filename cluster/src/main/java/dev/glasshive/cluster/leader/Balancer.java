package dev.glasshive.cluster.leader;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.wire.ReportReceipt;
import dev.glasshive.scheduler.plugin.Demand;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Gives each model as many replicas as its settings and its load call for, and evens out the nodes' memory. */
final class Balancer {
    /** A model that was used within this time is hot: a leaving node hands it over, and rebalancing may move it. */
    private static final long HOT_NANOS = TimeUnit.MINUTES.toNanos(5);
    /** The reports take this long to show the effect of a new replica. */
    private static final long SETTLING_NANOS = TimeUnit.SECONDS.toNanos(2);

    private static final long SCALE_DOWN_DELAY_NANOS = TimeUnit.SECONDS.toNanos(30);
    /** A spare replica is released if each of the others would then have no more pressure than this. */
    private static final double SCALE_DOWN_PRESSURE = 0.25;
    /** Replicas move off a node whose memory is this many times as full as another's. */
    private static final double IMBALANCE_RATIO = 1.25;

    private static final int MAX_PAIRS = 16;
    private static final int MAX_MOVES_PER_PAIR = 8;

    private final LeaderController controller;
    /** The models that may need a change. Only these are reviewed, so that the work does not grow with all models. */
    private final Set<TrackedModel> watched = new LinkedHashSet<>();

    private final List<TrackedModel> moving = new ArrayList<>();

    Balancer(LeaderController controller) {
        this.controller = controller;
    }

    void watch(TrackedModel model) {
        watched.add(model);
    }

    /** Called once a second. */
    void review() {
        for (TrackedModel model : List.copyOf(watched)) {
            if (!adjust(model)) {
                watched.remove(model);
            }
        }
        moving.removeIf(model -> !isChanging(model));
        if (moving.isEmpty()) {
            rebalance();
        }
    }

    /**
     * Requests replicas of a leaving node's hot models, the last used first, and counts those that no other node has
     * yet.
     */
    ReportReceipt handOver(TrackedNode node) {
        Map<Boolean, List<TrackedModel>> byPlaceable = node.replicas.values().stream()
                .filter(replica ->
                        isHot(replica) && replica.model.activeReplicas().isEmpty())
                .sorted((a, b) -> Long.signum(b.lastUsedNanos() - a.lastUsedNanos()))
                .map(replica -> replica.model)
                .collect(Collectors.partitioningBy(model -> controller.usableNodes > 0 && !model.isBackingOff()));
        List<TrackedModel> coming = requireNonNull(byPlaceable.get(true));
        coming.stream()
                .filter(model -> !isChanging(model))
                .forEach(model -> ReplicaDemand.place(model, Demand.Need.REPLICA, null));
        return ReportReceipt.newBuilder()
                .setHandingOver(coming.size())
                .setLeftBehind(requireNonNull(byPlaceable.get(false)).size())
                .build();
    }

    /** Adds or releases a replica if the model needs that. Returns whether the model must be reviewed again. */
    private boolean adjust(TrackedModel model) {
        List<TrackedReplica> active = model.activeReplicas();
        if (active.isEmpty() || isChanging(model)) {
            return !active.isEmpty();
        }
        long now = controller.timers.nanoTime();
        int wanted = model.facts.getReplicas();
        double pressure =
                active.stream().mapToDouble(replica -> replica.pressure).sum();
        boolean hot = pressure >= active.size();
        // A replica that is neither loaded nor loading is quarantined, and another would only crash more workers.
        boolean mayScaleUp = active.size() < controller.usableNodes
                && !model.isBackingOff()
                && model.replicas.stream().noneMatch(replica -> !replica.isLoaded() && replica.loadEnded.isDone());
        if (mayScaleUp && active.size() < wanted) {
            ReplicaDemand.place(model, Demand.Need.REPLICA, null);
        } else if (mayScaleUp && hot && now - model.stableSinceNanos >= SETTLING_NANOS) {
            ReplicaDemand.place(model, Demand.Need.BACKLOG, null);
        } else if (active.size() > wanted && !hot) {
            scaleDown(model, active, pressure, now);
        }
        return hot || active.size() != wanted;
    }

    private static void scaleDown(TrackedModel model, List<TrackedReplica> active, double pressure, long now) {
        if (pressure > SCALE_DOWN_PRESSURE * (active.size() - 1)) {
            model.stableSinceNanos = now - SETTLING_NANOS;
        } else if (now - model.stableSinceNanos >= SCALE_DOWN_DELAY_NANOS) {
            Collections.max(active, Comparator.comparingDouble(replica -> replica.node.memoryShareWith(0)))
                    .release("its load no longer needs this copy");
            // Any further spare replica is released at the next review.
            model.stableSinceNanos = now - SCALE_DOWN_DELAY_NANOS;
        }
    }

    private void rebalance() {
        List<TrackedNode> emptiestFirst = controller.nodes.values().stream()
                .filter(TrackedNode::isUsable)
                .sorted(Comparator.comparingDouble(node -> node.memoryShareWith(0)))
                .toList();
        for (int i = 0; i < Math.min(MAX_PAIRS, emptiestFirst.size() / 2); i++) {
            move(emptiestFirst.get(emptiestFirst.size() - 1 - i), emptiestFirst.get(i));
        }
    }

    /** The source must remain the fuller of the two nodes, or the replica would be moved back. */
    private void move(TrackedNode from, TrackedNode to) {
        long moved = 0;
        int count = 0;
        for (TrackedReplica replica : from.replicas.values()) {
            if (count == MAX_MOVES_PER_PAIR
                    || from.memoryShareWith(-moved) <= IMBALANCE_RATIO * to.memoryShareWith(moved)) {
                return;
            }
            TrackedModel model = replica.model;
            long movedAfter = moved + replica.bytes;
            if (isHot(replica)
                    && !isChanging(model)
                    && !model.isBackingOff()
                    && to.mayLoad(model)
                    && !to.replicas.containsKey(model.facts.getKey())
                    && from.memoryShareWith(-movedAfter) >= to.memoryShareWith(movedAfter)) {
                ReplicaDemand.place(model, Demand.Need.BACKLOG, new ReplicaDemand.Move(replica, to));
                moving.add(model);
                moved = movedAfter;
                count++;
            }
        }
    }

    private boolean isHot(TrackedReplica replica) {
        return replica.isLoaded()
                && (replica.model.isPinned() || controller.timers.nanoTime() - replica.lastUsedNanos() < HOT_NANOS);
    }

    private static boolean isChanging(TrackedModel model) {
        return model.demand != null
                || model.replicas.stream().anyMatch(replica -> !replica.loadEnded.isDone() && replica.node.isUsable());
    }
}
