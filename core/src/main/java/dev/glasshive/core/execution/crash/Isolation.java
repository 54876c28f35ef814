package dev.glasshive.core.execution.crash;

/** How far a run or a load must have its worker to itself, so that a crash can be attributed to it. */
public enum Isolation {
    NONE,
    /** Such tasks go one at a time, and other work is held back for a short while only. */
    BRIEF,
    /** The task goes alone, however long other work has to wait. */
    FULL
}
