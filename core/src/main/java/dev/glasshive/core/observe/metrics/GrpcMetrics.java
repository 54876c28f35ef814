package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.observe.metrics.dialect.DialectInstrument;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;

/** The families of the gRPC port. Methods and codes come from fixed sets. */
public final class GrpcMetrics {
    private final EntityKind statuses;
    private final EntityKind methods;
    private final Dialects dialects;
    private final Clock clock;
    private final Counter calls;

    GrpcMetrics(MetricKinds kinds, Dialects dialects, Clock clock) {
        this.statuses = kinds.grpcStatuses();
        this.methods = kinds.grpcMethods();
        this.dialects = dialects;
        this.clock = clock;
        this.calls = statuses.counter("glasshive_grpc_requests_total", "Calls on the gRPC port.");
    }

    /** The result is for {@link #ended}. */
    public long began(String method) {
        count(DialectInstrument.GRPC_STARTED, method);
        return dialects.wants(DialectInstrument.GRPC_SECONDS) ? clock.nanoTime() : 0;
    }

    public void received(String method) {
        count(DialectInstrument.GRPC_RECEIVED, method);
    }

    public void sent(String method) {
        count(DialectInstrument.GRPC_SENT, method);
    }

    public void ended(String method, long began, String code) {
        calls.increment(statuses.lookUp(method, code));
        if (dialects.wants(DialectInstrument.GRPC_SECONDS)) {
            dialects.record(DialectInstrument.GRPC_SECONDS, methods.lookUp(method), (clock.nanoTime() - began) / 1e9);
        }
    }

    private void count(DialectInstrument measure, String method) {
        if (dialects.wants(measure)) {
            dialects.record(measure, methods.lookUp(method), 1);
        }
    }
}
