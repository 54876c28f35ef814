package dev.glasshive.core.observe.metrics.dialect;

import dev.glasshive.core.observe.Outcome;

/** The gRPC codes with which a model's request can end. */
enum GrpcCode {
    OK,
    INVALID_ARGUMENT,
    UNAVAILABLE,
    DEADLINE_EXCEEDED,
    CANCELLED,
    INTERNAL;

    static GrpcCode of(Outcome outcome) {
        return switch (outcome) {
            case OK -> OK;
            case INVALID, NOT_FOUND -> INVALID_ARGUMENT;
            case REJECTED, LOAD_FAILED, UNPLACEABLE, QUARANTINED, WORKER_LOST -> UNAVAILABLE;
            case DEADLINE -> DEADLINE_EXCEEDED;
            case CANCELLED -> CANCELLED;
            case RUNTIME_ERROR -> INTERNAL;
        };
    }
}
