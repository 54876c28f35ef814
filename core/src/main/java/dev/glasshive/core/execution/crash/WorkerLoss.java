package dev.glasshive.core.execution.crash;

/** A worker's death, as it concerns one run or load that the worker had been given. */
public final class WorkerLoss extends Exception {
    private static final long serialVersionUID = 1;

    private final Involvement involvement;
    private final boolean alone;
    private final long epoch;

    /** What part the work may have had in the death. */
    public enum Involvement {
        /** The work had not started, or the cause is known to lie elsewhere. */
        NONE,
        /** The work was in flight when the process hung, or was killed by a person or for lack of memory. */
        KILL,
        /** The work was in flight when the process crashed. */
        CRASH
    }

    /**
     * Describes a death.
     *
     * @param how how the process ended, in words
     * @param alone whether the work was a suspect and nothing else was in flight
     * @param epoch a number that rises whenever the cause of a crash has been found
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
