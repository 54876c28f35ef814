package dev.glasshive.core.execution.crash;

/** A worker's death, as it bears on one run or load that the worker had been given. */
public final class WorkerLoss extends Exception {
    private static final long serialVersionUID = 1;

    private final Involvement involvement;
    private final boolean alone;
    private final long epoch;

    /** What the work may have had to do with it. */
    public enum Involvement {
        /** It had not started, or the cause is known to lie elsewhere. */
        NONE,
        /** It was under way when the process was killed or hung. A person does that, and so does a want of memory. */
        KILL,
        /** It was under way when the process crashed. */
        CRASH
    }

    /**
     * @param how the process ended, in words
     * @param alone whether the work was on trial and nothing else was under way
     * @param epoch rises whenever a crash has been laid to something
     */
    public WorkerLoss(String how, Involvement involvement, boolean alone, long epoch) {
        super(how, null, false, false);
        this.involvement = involvement;
        this.alone = alone;
        this.epoch = epoch;
    }

    public Involvement involvement() {
        return involvement;
    }

    public long epoch() {
        return epoch;
    }

    boolean wasAlone() {
        return alone;
    }
}
