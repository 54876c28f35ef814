package dev.glasshive.core.observe.history;

import org.jspecify.annotations.Nullable;

/** One request's time, divided among the stages so that they add up to its duration. Not thread-safe. */
public final class Timeline {
    private static final int STAGES = Stage.values().length;

    private final long start;
    private final long[] nanos = new long[STAGES];
    private Stage stage = Stage.DECODE;
    private int entered = 1 << Stage.DECODE.ordinal();
    private long since;
    private long delayedNanos;
    private double othersShare;
    private @Nullable String neighbour;

    public Timeline(long start) {
        this.start = start;
        this.since = start;
    }

    public void enter(Stage next, long now) {
        advanceTo(now);
        stage = next;
        entered |= 1 << next.ordinal();
    }

    /** Adds the time up to {@code now} to the current stage. A clock reading older than the last one adds nothing. */
    public void advanceTo(long now) {
        if (now - since > 0) {
            nanos[stage.ordinal()] += now - since;
            since = now;
        }
    }

    /** Moves up to {@code part} nanoseconds from the current stage to another. */
    public void reassign(Stage other, long part) {
        long moved = Math.min(part, nanos[stage.ordinal()]);
        nanos[stage.ordinal()] -= moved;
        nanos[other.ordinal()] += moved;
        entered |= 1 << other.ordinal();
    }

    /**
     * Records why the request waited in the queues.
     *
     * @param delayed the nanoseconds for which the queue waited for a fuller batch
     * @param share the share of the remaining wait during which other models held the compute slots
     * @param other the model that held the slots for most of that time
     */
    public void explainQueueing(long delayed, double share, @Nullable String other) {
        delayedNanos = delayed;
        othersShare = share;
        neighbour = other;
    }

    public Stage stage() {
        return stage;
    }

    public boolean hasEntered(Stage which) {
        return (entered & (1 << which.ordinal())) != 0;
    }

    public long nanosIn(Stage which) {
        return nanos[which.ordinal()];
    }

    public long totalNanos() {
        return since - start;
    }

    public long startNanos() {
        return start;
    }

    long endNanos() {
        return since;
    }

    public long delayNanos() {
        return Math.min(delayedNanos, nanosIn(Stage.BATCH_QUEUE));
    }

    long neighbourNanos() {
        return (long)
                (othersShare * (double) (nanosIn(Stage.BATCH_QUEUE) + nanosIn(Stage.WORKER_QUEUE) - delayNanos()));
    }

    public double othersShare() {
        return othersShare;
    }

    public @Nullable String neighbour() {
        return neighbour;
    }
}
