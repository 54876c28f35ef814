package dev.glasshive.api.grpc;

import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.observe.metrics.dialect.DialectInstrument;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;

/** The metric families of the gRPC port. The method and code labels come from fixed sets. */
public final class GrpcMetrics {
    private final EntityKind statuses;
    private final EntityKind methods;
    private final Dialects dialects;
    private final Clock clock;
    private final Counter calls;

    public GrpcMetrics(Telemetry telemetry, Clock clock) {
        this.statuses = telemetry.kinds().grpcStatuses();
        this.methods = telemetry.kinds().grpcMethods();
        this.dialects = telemetry.dialects();
        this.clock = clock;
        this.calls = statuses.counter("glasshive_grpc_requests_total", "Calls on the gRPC port.");
    }

    /** Records the start of a call, and returns the time to pass to {@link #ended}. */
    long began(String method) {
        count(DialectInstrument.GRPC_STARTED, method);
        return dialects.wants(DialectInstrument.GRPC_SECONDS) ? clock.nanoTime() : 0;
    }

    void received(String method) {
        count(DialectInstrument.GRPC_RECEIVED, method);
    }

    void sent(String method) {
        count(DialectInstrument.GRPC_SENT, method);
    }

    void ended(String method, long began, String code) {
        calls.increment(statuses.lookUp(method, code));
        if (dialects.wants(DialectInstrument.GRPC_SECONDS)) {
            dialects.record(DialectInstrument.GRPC_SECONDS, methods.lookUp(method), (clock.nanoTime() - began) / 1e9);
        }
    }

    private void count(DialectInstrument instrument, String method) {
        if (dialects.wants(instrument)) {
            dialects.record(instrument, methods.lookUp(method), 1);
        }
    }
}
