package dev.glasshive.server.grpc;

import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Text;
import io.grpc.Status;

/** Refusals as gRPC says them. */
final class Statuses {
    private Statuses() {}

    static Status of(Refusal refusal) {
        Status status = switch (refusal.outcome()) {
            case OK -> throw new IllegalArgumentException("a refusal cannot be ok");
            case INVALID ->
                switch (refusal.detail()) {
                    case NONE -> Status.INVALID_ARGUMENT;
                    case UNAUTHENTICATED -> Status.UNAUTHENTICATED;
                    case FORBIDDEN -> Status.PERMISSION_DENIED;
                    case CONFLICT -> Status.FAILED_PRECONDITION;
                    case TOO_LARGE -> Status.RESOURCE_EXHAUSTED;
                };
            case NOT_FOUND -> Status.NOT_FOUND;
            case REJECTED, LOAD_FAILED, UNPLACEABLE, QUARANTINED, WORKER_LOST -> Status.UNAVAILABLE;
            case DEADLINE -> Status.DEADLINE_EXCEEDED;
            case CANCELLED -> Status.CANCELLED;
            case RUNTIME_ERROR -> Status.INTERNAL;
        };
        return status.withDescription(Text.printable(refusal.getMessage()));
    }
}
