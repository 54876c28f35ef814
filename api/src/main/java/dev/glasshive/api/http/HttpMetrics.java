package dev.glasshive.api.http;

import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.observe.metrics.dialect.DialectInstrument;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Scope;

/** The metric families of the HTTP inference port. The route and code labels come from fixed sets. */
public final class HttpMetrics {
    private final EntityKind routes;
    private final EntityKind methods;
    private final Dialects dialects;
    private final Clock clock;
    private final Counter requests;

    public HttpMetrics(Telemetry telemetry, Clock clock) {
        this.routes = telemetry.kinds().httpRoutes();
        this.methods = telemetry.kinds().httpMethods();
        this.dialects = telemetry.dialects();
        this.clock = clock;
        this.requests = routes.counter("glasshive_http_requests_total", "Requests on the HTTP port.");
    }

    /** Records the start of a request, and returns the time to pass to {@link #ended}. */
    long began(String method) {
        if (!dialects.wants(DialectInstrument.HTTP_SECONDS)) {
            return 0;
        }
        dialects.record(DialectInstrument.HTTP_OPEN, scopeOf(method), 1);
        return clock.nanoTime();
    }

    void ended(String method, long began, String route, String code) {
        Scope scope = routes.lookUp(route, code);
        requests.increment(scope);
        if (dialects.wants(DialectInstrument.HTTP_SECONDS)) {
            dialects.record(DialectInstrument.HTTP_OPEN, scopeOf(method), -1);
            dialects.record(DialectInstrument.HTTP_SECONDS, scope, (clock.nanoTime() - began) / 1e9);
        }
    }

    private Scope scopeOf(String method) {
        return methods.lookUp(method.equals("GET") || method.equals("POST") ? method : "other");
    }
}
