package dev.glasshive.server.batching;

import dev.glasshive.server.workers.ModelCopy;

/** A queue's standing with one worker that holds its model. */
final class Seat {
    final BatchQueue queue;
    final ModelCopy copy;
    final FairShare<Seat> lane;
    final Occupancy occupancy;
    /** How long its runs have held slots, the way to the worker included. Written under the dispatcher's lock. */
    volatile long heldNanos;

    final FairShare.Account<Seat> account = new FairShare.Account<>(this);

    /** Whether it gets no more runs, and its copy is yet to be freed. Guarded by the dispatcher's lock. */
    boolean leaving;

    Seat(BatchQueue queue, ModelCopy copy) {
        this.queue = queue;
        this.copy = copy;
        this.occupancy = queue.dispatcher.occupancyOf(copy.worker());
        this.lane = queue.dispatcher.laneOf(copy.worker());
    }

    /** Under the lock: true once, when its last run has ended. The caller then releases the copy. */
    boolean isDueForRelease() {
        boolean due = leaving && !account.isRunning();
        leaving &= !due;
        return due;
    }
}
