package dev.glasshive.core.execution.dispatch;

import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Who has been holding one worker's slots. Written under the dispatcher's lock, and read without it. */
final class SlotOccupancy {
    /** The most that one model can be ahead, so that the next heavy one soon takes its place. */
    private static final long MAX_LEAD_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** Of all runs that have ended. It only grows, so a reading of it also marks a moment. */
    private volatile long heldNanos;
    /** By a majority vote on the time held. */
    private volatile String heaviest = "";
    /** The reading after the heaviest's last run. */
    private volatile long heaviestSeenAt;
    /** The last to finish that is not the heaviest. */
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

    /** Whom a model has most likely waited for since a reading; null if nobody. If no run has ended since, it is whoever still runs. */
    @Nullable
    String neighbourOf(String model, long since) {
        String name = heldNanos == since
                ? lastStarted
                : heaviest.equals(model) || heaviestSeenAt <= since ? runnerUp : heaviest;
        return name.isEmpty() || name.equals(model) ? null : name;
    }
}
