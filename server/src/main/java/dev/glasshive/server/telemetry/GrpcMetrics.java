package dev.glasshive.server.telemetry;

import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.server.dialects.Dialects;
import dev.glasshive.server.dialects.Measure;

/** The families of the gRPC port. Methods and codes come from fixed sets. */
public final class GrpcMetrics {
    private final EntityKind statuses;
    private final EntityKind methods;
    private final Dialects dialects;
    private final Clock clock;
    private final Counter calls;

    GrpcMetrics(Kinds kinds, Dialects dialects, Clock clock) {
        this.statuses = kinds.grpcStatuses();
        this.methods = kinds.grpcMethods();
        this.dialects = dialects;
        this.clock = clock;
        this.calls = statuses.counter("glasshive_grpc_requests_total", "Calls on the gRPC port.");
    }

    /** The result is for {@link #ended}. */
    public long began(String method) {
        count(Measure.GRPC_STARTED, method);
        return dialects.wants(Measure.GRPC_SECONDS) ? clock.nanoTime() : 0;
    }

    public void received(String method) {
        count(Measure.GRPC_RECEIVED, method);
    }

    public void sent(String method) {
        count(Measure.GRPC_SENT, method);
    }

    public void ended(String method, long began, String code) {
        calls.increment(statuses.lookUp(method, code));
        if (dialects.wants(Measure.GRPC_SECONDS)) {
            dialects.record(Measure.GRPC_SECONDS, methods.lookUp(method), (clock.nanoTime() - began) / 1e9);
        }
    }

    private void count(Measure measure, String method) {
        if (dialects.wants(measure)) {
            dialects.record(measure, methods.lookUp(method), 1);
        }
    }
}
