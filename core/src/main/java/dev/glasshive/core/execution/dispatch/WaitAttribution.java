package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.observe.history.Timeline;

/**
 * The clocks' readings at a request's arrival. Comparing them with later ones divides its wait among the batch delay,
 * the runs of its own model, and the runs of other models.
 */
public record WaitAttribution(ReplicaSlot slot, long delayedNanos, long ownNanos, long allNanos) {
    static WaitAttribution begin(ReplicaSlot slot, long now) {
        return new WaitAttribution(slot, slot.set.delayClock.nanos(now), slot.heldNanos, slot.occupancy.heldNanos());
    }

    /** Adds the division to the timeline. Call this before the request's own run has freed its slot. */
    public void explain(Timeline timeline, long now) {
        long own = slot.heldNanos - ownNanos;
        long all = Math.max(own, slot.occupancy.heldNanos() - allNanos);
        String neighbour = slot.occupancy.neighbourOf(slot.set.model, allNanos);
        double othersShare = all > 0 ? (double) (all - own) / (double) all : neighbour == null ? 0 : 1;
        timeline.explainQueueing(Math.max(0, slot.set.delayClock.nanos(now) - delayedNanos), othersShare, neighbour);
    }
}
