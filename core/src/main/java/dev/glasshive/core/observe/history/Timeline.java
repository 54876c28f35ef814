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

    /** Gives the time up to {@code now} to the present stage. A reading that another thread has overtaken adds none. */
    public void advanceTo(long now) {
        if (now - since > 0) {
            nanos[stage.ordinal()] += now - since;
            since = now;
        }
    }

    /** Gives time that the present stage has had to another. */
    public void reassign(Stage other, long part) {
        long moved = Math.min(part, nanos[stage.ordinal()]);
        nanos[stage.ordinal()] -= moved;
        nanos[other.ordinal()] += moved;
        entered |= 1 << other.ordinal();
    }

    /**
     * Says what its time in the queues went to.
     *
     * @param delayed for how long of it the queue waited for fuller batches
     * @param share of the rest, in which other models had the slots
     * @param other the one that had most of that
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
