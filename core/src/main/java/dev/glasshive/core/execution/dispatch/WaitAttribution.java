package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.observe.history.Timeline;

/** The readings at a job's arrival, from which its wait is later laid to a delay, to its own model, or to another. */
public record WaitAttribution(ReplicaSlot slot, long delayedNanos, long ownNanos, long allNanos) {
    static WaitAttribution begin(ReplicaSlot slot, long now) {
        return new WaitAttribution(slot, slot.set.delayClock.nanos(now), slot.heldNanos, slot.occupancy.heldNanos());
    }

    /** Before the job's own run has been added to the readings. */
    public void explain(Timeline timeline, long now) {
        long own = slot.heldNanos - ownNanos;
        long all = Math.max(own, slot.occupancy.heldNanos() - allNanos);
        String neighbour = slot.occupancy.neighbourOf(slot.set.model, allNanos);
        double othersShare = all > 0 ? (double) (all - own) / (double) all : neighbour == null ? 0 : 1;
        timeline.explainQueueing(Math.max(0, slot.set.delayClock.nanos(now) - delayedNanos), othersShare, neighbour);
    }
}
