package dev.glasshive.core.observe.metrics;

/** Where a worker's slot stands. */
public enum WorkerState {
    STARTING,
    READY,
    /** Its process has ended, and the next is not due yet. */
    BACKOFF
}
