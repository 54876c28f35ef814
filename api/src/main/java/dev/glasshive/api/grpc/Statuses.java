package dev.glasshive.api.grpc;

import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;

/** Converts refusals to gRPC statuses. */
final class Statuses {
    private static final Metadata.Key<String> OUTCOME =
            Metadata.Key.of(InferenceService.OUTCOME_HEADER, Metadata.ASCII_STRING_MARSHALLER);

    private Statuses() {}

    static void close(ServerCall<?, ?> stream, Refusal refusal) {
        Metadata trailers = new Metadata();
        trailers.put(OUTCOME, Text.lowerCase(refusal.outcome()));
        stream.close(of(refusal), trailers);
    }

    static Status of(Refusal refusal) {
        Status status = switch (refusal.outcome()) {
            case OK -> throw new IllegalArgumentException("a refusal cannot be ok");
            case INVALID ->
                switch (refusal.detail()) {
                    case NONE, TOO_SLOW -> Status.INVALID_ARGUMENT;
                    case UNAUTHENTICATED -> Status.UNAUTHENTICATED;
                    case FORBIDDEN -> Status.PERMISSION_DENIED;
                    case CONFLICT -> Status.FAILED_PRECONDITION;
                    case TOO_LARGE, OVER_RATE -> Status.RESOURCE_EXHAUSTED;
                };
            case NOT_FOUND -> Status.NOT_FOUND;
            case REJECTED ->
                refusal.detail() == Refusal.Detail.OVER_RATE ? Status.RESOURCE_EXHAUSTED : Status.UNAVAILABLE;
            case LOAD_FAILED, UNPLACEABLE, QUARANTINED, WORKER_LOST -> Status.UNAVAILABLE;
            case DEADLINE -> Status.DEADLINE_EXCEEDED;
            case CANCELLED -> Status.CANCELLED;
            case RUNTIME_ERROR -> Status.INTERNAL;
        };
        return status.withDescription(Text.printable(refusal.getMessage()));
    }
}
