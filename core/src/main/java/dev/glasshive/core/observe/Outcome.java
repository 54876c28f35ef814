package dev.glasshive.core.observe;

/** How a request ended. Each has exactly one. */
public enum Outcome {
    OK,
    INVALID,
    NOT_FOUND,
    REJECTED,
    DEADLINE,
    CANCELLED,
    LOAD_FAILED,
    UNPLACEABLE,
    QUARANTINED,
    WORKER_LOST,
    RUNTIME_ERROR
}
