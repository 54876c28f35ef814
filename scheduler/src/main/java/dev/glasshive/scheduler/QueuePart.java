package dev.glasshive.scheduler;

/** Where a demand waits. */
public enum QueuePart {
    /** For its turn. */
    ACTIVE,
    /** For a pause to end, after an error or a failed bind. */
    BACKOFF,
    /** For a host, or for room. */
    UNSCHEDULABLE,
    /** For a PreEnqueue plugin to let it in. */
    GATED
}
