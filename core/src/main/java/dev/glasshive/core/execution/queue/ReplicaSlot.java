package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Replica;

/** A queue's standing with one worker that holds its model. */
final class ReplicaSlot {
    final BatchQueue queue;
    final Replica copy;
    final FairShare<ReplicaSlot> lane;
    final SlotOccupancy occupancy;
    /** How long its runs have held slots, the way to the worker included. Written under the dispatcher's lock. */
    volatile long heldNanos;

    final FairShare.Account<ReplicaSlot> account = new FairShare.Account<>(this);

    /** Whether it gets no more runs, and its copy is yet to be freed. Guarded by the dispatcher's lock. */
    boolean leaving;

    ReplicaSlot(BatchQueue queue, Replica copy) {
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
