package dev.glasshive.core.execution.queue;

import dev.glasshive.core.observe.history.Timeline;

/** The readings at a job's arrival, from which its wait is later laid to a delay, to its own model, or to another. */
record WaitAttribution(ReplicaSlot seat, long delayedNanos, long ownNanos, long allNanos) {
    static WaitAttribution begin(ReplicaSlot seat, long now) {
        return new WaitAttribution(seat, seat.queue.delayClock.nanos(now), seat.heldNanos, seat.occupancy.heldNanos());
    }

    /** Before the job's own run has been added to the readings. */
    void explain(Timeline timeline, long now) {
        long own = seat.heldNanos - ownNanos;
        long all = Math.max(own, seat.occupancy.heldNanos() - allNanos);
        String neighbour = seat.occupancy.neighbourOf(seat.queue.name, allNanos);
        double othersShare = all > 0 ? (double) (all - own) / (double) all : neighbour == null ? 0 : 1;
        timeline.explainQueueing(Math.max(0, seat.queue.delayClock.nanos(now) - delayedNanos), othersShare, neighbour);
    }
}
