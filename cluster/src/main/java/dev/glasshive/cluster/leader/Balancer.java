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

/** Gives models as many copies as their replicas and their load call for, and evens out the nodes. */
final class Balancer {
    /** A model that has been used this lately is handed over, and may be moved. */
    private static final long HOT_NANOS = TimeUnit.MINUTES.toNanos(5);
    /** After a new copy, the reports take this long to show its effect. */
    private static final long SETTLING_NANOS = TimeUnit.SECONDS.toNanos(2);

    private static final long CALM_NANOS = TimeUnit.SECONDS.toNanos(30);
    /** A copy goes if the others would have no more pressure than this. */
    private static final double CALM_PRESSURE = 0.25;
    /** Copies move off a node whose share of its memory is this many times another's. */
    private static final double UNEVEN = 1.25;

    private static final int PAIRS_AT_ONCE = 16;
    private static final int MOVES_OF_A_PAIR = 8;

    private final LeaderController director;
    /** So that a second's work does not grow with the models that are as they should be. */
    private final Set<TrackedModel> watched = new LinkedHashSet<>();

    private final List<TrackedModel> moving = new ArrayList<>();

    Balancer(LeaderController director) {
        this.director = director;
    }

    void watch(TrackedModel model) {
        watched.add(model);
    }

    /** Once a second. */
    void review() {
        for (TrackedModel model : List.copyOf(watched)) {
            if (!adjust(model)) {
                watched.remove(model);
            }
        }
        moving.removeIf(model -> !isChanging(model));
        if (moving.isEmpty()) {
            evenOut();
        }
    }

    /** Orders copies of a leaving node's hot models, the last used first, and says how many no other node has yet. */
    ReportReceipt handOver(TrackedNode node) {
        Map<Boolean, List<TrackedModel>> byHope = node.copies.values().stream()
                .filter(copy -> isHot(copy) && copy.model.staying().isEmpty())
                .sorted((a, b) -> Long.signum(b.lastUsedNanos() - a.lastUsedNanos()))
                .map(copy -> copy.model)
                .collect(Collectors.partitioningBy(model -> director.usableNodes > 0 && !model.isResting()));
        List<TrackedModel> coming = requireNonNull(byHope.get(true));
        coming.stream()
                .filter(model -> !isChanging(model))
                .forEach(model -> ReplicaDemand.place(model, Demand.Need.REPLICA, null));
        return ReportReceipt.newBuilder()
                .setHandingOver(coming.size())
                .setLeftBehind(requireNonNull(byHope.get(false)).size())
                .build();
    }

    /** False if it needs no further look. */
    private boolean adjust(TrackedModel model) {
        List<TrackedReplica> staying = model.staying();
        if (staying.isEmpty() || isChanging(model)) {
            return !staying.isEmpty();
        }
        long now = director.timers.nanoTime();
        int replicas = model.facts.getReplicas();
        double pressure = staying.stream().mapToDouble(copy -> copy.pressure).sum();
        boolean hot = pressure >= staying.size();
        // A copy that is neither loaded nor on its way is in quarantine, and another would only crash more workers.
        boolean mayGain = staying.size() < director.usableNodes
                && !model.isResting()
                && model.copies.stream().noneMatch(copy -> !copy.isLoaded() && copy.settled.isDone());
        if (mayGain && staying.size() < replicas) {
            ReplicaDemand.place(model, Demand.Need.REPLICA, null);
        } else if (mayGain && hot && now - model.calmSinceNanos >= SETTLING_NANOS) {
            ReplicaDemand.place(model, Demand.Need.BACKLOG, null);
        } else if (staying.size() > replicas && !hot) {
            trim(model, staying, pressure, now);
        }
        return hot || staying.size() != replicas;
    }

    private static void trim(TrackedModel model, List<TrackedReplica> staying, double pressure, long now) {
        if (pressure > CALM_PRESSURE * (staying.size() - 1)) {
            model.calmSinceNanos = now - SETTLING_NANOS;
        } else if (now - model.calmSinceNanos >= CALM_NANOS) {
            Collections.max(staying, Comparator.comparingDouble(copy -> copy.node.shareWith(0)))
                    .release("its load no longer needs this copy");
            // Any further spare goes at the next look.
            model.calmSinceNanos = now - CALM_NANOS;
        }
    }

    private void evenOut() {
        List<TrackedNode> emptiestFirst = director.nodes.values().stream()
                .filter(TrackedNode::isUsable)
                .sorted(Comparator.comparingDouble(node -> node.shareWith(0)))
                .toList();
        for (int i = 0; i < Math.min(PAIRS_AT_ONCE, emptiestFirst.size() / 2); i++) {
            move(emptiestFirst.get(emptiestFirst.size() - 1 - i), emptiestFirst.get(i));
        }
    }

    /** A move must leave the giver the fuller of the two, or the copy would come back. */
    private void move(TrackedNode from, TrackedNode to) {
        long moved = 0;
        int count = 0;
        for (TrackedReplica copy : from.copies.values()) {
            if (count == MOVES_OF_A_PAIR || from.shareWith(-moved) <= UNEVEN * to.shareWith(moved)) {
                return;
            }
            TrackedModel model = copy.model;
            long with = moved + copy.bytes;
            if (isHot(copy)
                    && !isChanging(model)
                    && !model.isResting()
                    && !to.copies.containsKey(model.facts.getKey())
                    && from.shareWith(-with) >= to.shareWith(with)) {
                ReplicaDemand.place(model, Demand.Need.BACKLOG, new ReplicaDemand.Move(copy, to));
                moving.add(model);
                moved = with;
                count++;
            }
        }
    }

    private boolean isHot(TrackedReplica copy) {
        return copy.isLoaded()
                && (copy.model.isPinned() || director.timers.nanoTime() - copy.lastUsedNanos() < HOT_NANOS);
    }

    private static boolean isChanging(TrackedModel model) {
        return model.order != null
                || model.copies.stream().anyMatch(copy -> !copy.settled.isDone() && copy.node.isUsable());
    }
}
