package dev.glasshive.server.telemetry;

import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.prometheus.RegistryCollector;
import io.prometheus.metrics.exporter.opentelemetry.OpenTelemetryExporter;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.URI;
import java.time.Duration;

/** Sends what a scrape would hold to an OpenTelemetry collector, once a scrape interval and once more on close. */
final class OtlpPush implements AutoCloseable {
    private static final int TIMEOUT_SECONDS = 5;

    private final OpenTelemetryExporter exporter;

    OtlpPush(Registry registry, URI endpoint, Duration interval) {
        PrometheusRegistry both = new PrometheusRegistry();
        both.register(new RegistryCollector(registry));
        both.register((MultiCollector) JvmFamilies::read);
        exporter = OpenTelemetryExporter.builder()
                .registry(both)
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
