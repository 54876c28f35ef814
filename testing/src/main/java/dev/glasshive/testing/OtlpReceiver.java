package dev.glasshive.testing;

import com.sun.net.httpserver.HttpServer;
import io.opentelemetry.proto.collector.metrics.v1.ExportMetricsServiceRequest;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.metrics.v1.ResourceMetrics;
import io.opentelemetry.proto.trace.v1.ResourceSpans;
import io.opentelemetry.proto.trace.v1.Span;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;

/** A collector on loopback, which decodes what it gets with OpenTelemetry's own messages. */
public final class OtlpReceiver implements AutoCloseable {
    public final List<ResourceSpans> traces = new CopyOnWriteArrayList<>();
    public final List<ResourceMetrics> metrics = new CopyOnWriteArrayList<>();

    /** Gives the status of each reply to spans, which waits for it. */
    public volatile CompletableFuture<Integer> status = CompletableFuture.completedFuture(200);

    private final HttpServer http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

    public OtlpReceiver() throws IOException {
        http.createContext("/v1/traces", exchange -> {
            traces.addAll(ExportTraceServiceRequest.parseFrom(exchange.getRequestBody())
                    .getResourceSpansList());
            exchange.sendResponseHeaders(status.join(), -1);
            exchange.close();
        });
        http.createContext("/v1/metrics", exchange -> {
            metrics.addAll(ExportMetricsServiceRequest.parseFrom(exchange.getRequestBody())
                    .getResourceMetricsList());
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        http.start();
    }

    public String url() {
        return "http://127.0.0.1:" + http.getAddress().getPort();
    }

    public List<Span> spans() {
        return traces.stream()
                .flatMap(resource -> resource.getScopeSpansList().stream())
                .flatMap(scope -> scope.getSpansList().stream())
                .toList();
    }

    public List<Span> named(String name) {
        return spans().stream().filter(span -> span.getName().equals(name)).toList();
    }

    public static Map<String, String> attributes(List<KeyValue> pairs) {
        return pairs.stream()
                .collect(Collectors.toMap(
                        KeyValue::getKey,
                        pair -> pair.getValue().hasIntValue()
                                ? "" + pair.getValue().getIntValue()
                                : pair.getValue().getStringValue()));
    }

    @Override
    public void close() {
        status.complete(200);
        http.stop(0);
    }
}
