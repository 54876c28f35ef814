package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.observe.history.Timeline;

/**
 * The clocks' readings at a request's arrival. Comparing them with later ones divides its wait among the batch delay,
 * the runs of its own model, and the runs of other models.
 */
public record WaitAttribution(
        ReplicaSlot slot, long startNanos, long delayedNanos, long limitedNanos, long ownNanos, long allNanos) {
    static WaitAttribution begin(ReplicaSlot slot, long now) {
        return new WaitAttribution(
                slot,
                now,
                slot.set.delayClock.nanos(now),
                slot.set.ownLimitClock.nanos(now),
                slot.heldNanos,
                slot.occupancy.heldNanos());
    }

    /** Adds the division to the timeline. Call this before the request's own run has freed its slot. */
    public void explain(Timeline timeline, long now) {
        long own = slot.heldNanos - ownNanos;
        long all = Math.max(own, slot.occupancy.heldNanos() - allNanos);
        String neighbour = slot.occupancy.neighbourOf(slot.set.model, allNanos);
        double othersShare = all > 0 ? (double) (all - own) / (double) all : neighbour == null ? 0 : 1;
        // Other models also run while this one waits for its own runs, in free slots or on spare threads.
        double limited = slot.set.ownLimitClock.nanos(now) - limitedNanos;
        othersShare = Math.min(othersShare, Math.max(0, 1 - limited / Math.max(1, now - startNanos)));
        timeline.explainQueueing(Math.max(0, slot.set.delayClock.nanos(now) - delayedNanos), othersShare, neighbour);
    }
}
