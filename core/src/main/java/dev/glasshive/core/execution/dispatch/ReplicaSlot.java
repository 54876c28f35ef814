package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.execution.Replica;

/** One replica's claim on the compute slots of its worker. Its state changes only under the dispatcher's lock. */
public final class ReplicaSlot {
    final ReplicaSet set;
    final Replica replica;
    final FairShare<ReplicaSlot> share;
    final SlotOccupancy occupancy;
    final FairShare.Account<ReplicaSlot> account = new FairShare.Account<>(this);

    /** How long the replica's runs have held slots, including their trips to the worker. */
    volatile long heldNanos;

    /** Whether the replica gets no more runs, and is to be released when its last run ends. */
    boolean draining;

    ReplicaSlot(ReplicaSet set, Replica replica, FairShare<ReplicaSlot> share, SlotOccupancy occupancy) {
        this.set = set;
        this.replica = replica;
        this.share = share;
        this.occupancy = occupancy;
    }

    public Replica replica() {
        return replica;
    }

    /** Returns true once, when a draining replica has no run left. The caller must then release the replica. */
    boolean claimRelease() {
        boolean due = draining && !account.isRunning();
        draining &= !due;
        return due;
    }
}
