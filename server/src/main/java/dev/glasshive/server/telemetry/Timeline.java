package dev.glasshive.server.telemetry;

/** One request's time, divided among the stages so that they add up to its duration. Not thread-safe. */
public final class Timeline {
    private static final int STAGES = Stage.values().length;

    private final long start;
    private final long[] nanos = new long[STAGES];
    private Stage stage = Stage.DECODE;
    private int entered = 1 << Stage.DECODE.ordinal();
    private long since;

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

    public Stage stage() {
        return stage;
    }

    boolean hasEntered(Stage which) {
        return (entered & (1 << which.ordinal())) != 0;
    }

    long nanosIn(Stage which) {
        return nanos[which.ordinal()];
    }

    long totalNanos() {
        return since - start;
    }
}
