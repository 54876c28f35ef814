package dev.glasshive.core.observe.metrics;

import io.prometheus.metrics.exporter.opentelemetry.OpenTelemetryExporter;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.URI;
import java.time.Duration;

/** Sends what a scrape would hold to an OpenTelemetry collector, once a scrape interval and once more on close. */
final class OtlpPush implements AutoCloseable {
    private static final int TIMEOUT_SECONDS = 5;

    private final OpenTelemetryExporter exporter;

    OtlpPush(MultiCollector families, URI endpoint, Duration interval) {
        PrometheusRegistry registry = new PrometheusRegistry();
        registry.register(families);
        exporter = OpenTelemetryExporter.builder()
                .registry(registry)
                .protocol("http/protobuf")
                .endpoint(endpoint.toString())
                .intervalSeconds((int) Math.max(1, interval.toSeconds()))
                .timeoutSeconds(TIMEOUT_SECONDS)
                .serviceName("glasshive")
                .buildAndStart();
    }

    @Override
    public void close() {
        exporter.close();
    }
}
