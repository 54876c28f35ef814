package dev.glasshive.core.execution.crash;

/** How far a run or a load must have its worker to itself, so that a crash can be laid to it. */
public enum Isolation {
    NONE,
    /** One such at a time, and alone for as long as the others can be kept waiting briefly. */
    BRIEF,
    /** Alone, however long that takes. */
    FULL
}
