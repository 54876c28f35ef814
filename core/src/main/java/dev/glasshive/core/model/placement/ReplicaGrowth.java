package dev.glasshive.core.model.placement;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.scheduler.Reservation;

/** Charges a replica for the memory that its runs have kept, in the budget and in its model's figures. Thread-safe. */
final class ReplicaGrowth {
    private static final long WARNING_BYTES = 16 << 20;

    /** It has no figure, so that it is logged once. */
    private static final String WARNING =
            "its runs keep memory, which counts against --memory; if that goes on growing, the model has a leak";

    private final Placement.Order order;
    private final Reservation reservation;

    @GuardedBy("this")
    private long chargedBytes;

    @GuardedBy("this")
    private boolean gone;

    ReplicaGrowth(Placement.Order order, Reservation reservation) {
        this.order = order;
        this.reservation = reservation;
    }

    /** See {@link Replica#watchGrowth}. A pinned model is not charged, since it would push out all others and stay itself. */
    boolean report(long bytes) {
        if (bytes >= WARNING_BYTES) {
            order.warnings().accept(WARNING);
        }
        boolean charges = !order.model().isPinned();
        charge(charges ? bytes : 0);
        return charges;
    }

    synchronized long chargedBytes() {
        return chargedBytes;
    }

    /** Call this when the replica has left memory. */
    synchronized void end() {
        charge(0);
        gone = true;
    }

    private synchronized void charge(long bytes) {
        if (!gone && bytes != chargedBytes) {
            order.memoryChanged().accept(bytes - chargedBytes);
            reservation.grown(bytes);
            chargedBytes = bytes;
        }
    }
}
