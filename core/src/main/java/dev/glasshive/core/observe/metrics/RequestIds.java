package dev.glasshive.core.observe.metrics;

import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Scope;
import java.util.HexFormat;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A request's own id, its trace's id and its caller's name. They are set on any thread, and read when the request ends. */
public final class RequestIds {
    /** The W3C header, in HTTP and in gRPC metadata. */
    public static final String TRACE_HEADER = "traceparent";

    /** The header that gives a request its id if the body has none, in HTTP and in gRPC metadata. */
    public static final String ID_HEADER = "x-request-id";

    private static final Pattern TRACE_PARENT = Pattern.compile(
            "(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]([0-9a-f])(-.*)?");

    private volatile @Nullable String traceId;
    private volatile @Nullable String parentSpanId;
    private volatile boolean isSampledByCaller;
    private volatile boolean isTraced;
    private volatile @Nullable String requestId;
    private volatile @Nullable String callerName;

    /** A malformed header is passed over, as its standard asks. */
    public void setTraceParent(@Nullable String header) {
        Matcher parts = header == null ? null : TRACE_PARENT.matcher(header);
        if (parts != null && parts.matches()) {
            traceId = parts.group(1);
            parentSpanId = parts.group(2);
            isSampledByCaller = Integer.parseInt(parts.group(3), 16) % 2 == 1;
        }
    }

    public void setRequestId(@Nullable String id) {
        if (id != null) {
            requestId = id;
        }
    }

    public void setCallerName(String name) {
        if (!name.isEmpty()) {
            callerName = name;
        }
    }

    /** See {@link dev.glasshive.core.observe.history.CompletedRequest#callerName}. */
    public String callerName() {
        return Objects.requireNonNullElse(callerName, "");
    }

    /** The id that the caller gave the request, or else the trace's id. */
    public @Nullable String best() {
        String own = requestId;
        return own == null || own.isEmpty() ? traceId : own;
    }

    /** Empty if the caller gave none. */
    public String requestId() {
        return Objects.requireNonNullElse(requestId, "");
    }

    public @Nullable String traceId() {
        return traceId;
    }

    /** Null unless the caller has sent a trace context. */
    public @Nullable String parentSpanId() {
        return parentSpanId;
    }

    public boolean isSampledByCaller() {
        return isSampledByCaller;
    }

    public boolean isTraced() {
        return isTraced;
    }

    /** Marks the request as traced, and gives it a trace's id if it has none. */
    public synchronized void trace() {
        if (traceId == null) {
            traceId = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong() | 1)
                    + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
        }
        isTraced = true;
    }

    void observe(Histogram histogram, Scope scope, double value) {
        String trace = traceId;
        histogram.observe(scope, value, trace == null ? "request_id" : "trace_id", trace == null ? requestId : trace);
    }
}
