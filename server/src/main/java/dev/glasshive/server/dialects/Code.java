package dev.glasshive.server.dialects;

import dev.glasshive.server.support.Outcome;

/** The gRPC codes with which a model's request can end. */
enum Code {
    OK,
    INVALID_ARGUMENT,
    UNAVAILABLE,
    DEADLINE_EXCEEDED,
    CANCELLED,
    INTERNAL;

    static Code of(Outcome outcome) {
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
