package dev.glasshive.scheduler;

/** Where a demand waits. */
public enum QueuePart {
    /** The demand waits for its turn. */
    ACTIVE,
    /** The demand waits for a pause to end, after an error or a failed bind. */
    BACKOFF,
    /** The demand waits for a host, or for memory. */
    UNSCHEDULABLE,
    /** The demand waits for a PreEnqueue plugin to let it in. */
    GATED
}
