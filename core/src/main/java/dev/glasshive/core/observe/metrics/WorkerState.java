package dev.glasshive.core.observe.metrics;

/** The state of one worker, across restarts of its process. */
public enum WorkerState {
    STARTING,
    READY,
    /** The worker's process has ended, and its replacement is not due yet. */
    BACKOFF
}
