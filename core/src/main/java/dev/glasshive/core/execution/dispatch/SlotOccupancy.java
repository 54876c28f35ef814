package dev.glasshive.core.execution.dispatch;

import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Tracks which models hold one worker's slots. It is written under the dispatcher's lock, and read without it. */
final class SlotOccupancy {
    /** Caps the heaviest model's lead, so that the next heavy one soon takes its place. */
    private static final long MAX_LEAD_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** How long all ended runs have held slots. It only grows, so a reading of it also marks a moment. */
    private volatile long heldNanos;
    /** The model that holds the slots most, found by a Boyer-Moore majority vote that is weighted by time. */
    private volatile String heaviest = "";
    /** The value of {@link #heldNanos} after the heaviest model's last run. */
    private volatile long heaviestSeenAt;
    /** The last model other than the heaviest to finish a run. */
    private volatile String runnerUp = "";

    private volatile String lastStarted = "";
    private volatile int running;
    private long leadNanos;

    long heldNanos() {
        return heldNanos;
    }

    /** The model that was the last to get a slot, unless all are free again. */
    Optional<String> holder() {
        return Optional.of(lastStarted).filter(name -> running > 0);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // there is one writer at a time
    void started(String model) {
        running++;
        if (!model.equals(lastStarted)) {
            lastStarted = model;
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate")
    void finished(String model, long nanos) {
        running--;
        long total = heldNanos + nanos;
        heldNanos = total;
        if (!model.equals(heaviest) && nanos <= leadNanos) {
            runnerUp = model;
            leadNanos -= nanos;
            return;
        }
        if (!model.equals(heaviest)) {
            runnerUp = heaviest;
            heaviest = model;
            leadNanos = -leadNanos;
        }
        leadNanos = Math.min(MAX_LEAD_NANOS, leadNanos + nanos);
        heaviestSeenAt = total;
    }

    /**
     * Returns the other model that {@code model} has most likely waited for since a reading of {@link #heldNanos}, or
     * null. If no run has ended since then, that is the model which is still running.
     */
    @Nullable
    String neighbourOf(String model, long since) {
        String name = heldNanos == since
                ? lastStarted
                : heaviest.equals(model) || heaviestSeenAt <= since ? runnerUp : heaviest;
        return name.isEmpty() || name.equals(model) ? null : name;
    }
}
