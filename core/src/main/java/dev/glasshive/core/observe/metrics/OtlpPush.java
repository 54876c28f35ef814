package dev.glasshive.core.observe.metrics;

import static java.util.Objects.requireNonNull;

import dev.glasshive.metrics.Clock;
import io.prometheus.metrics.exporter.opentelemetry.OpenTelemetryExporter;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;

/** Sends what a scrape would hold to an OpenTelemetry collector, once a scrape interval and once more on close. */
final class OtlpPush implements AutoCloseable {
    private static final int TIMEOUT_SECONDS = 5;

    private final OpenTelemetryExporter exporter;

    OtlpPush(
            Supplier<MetricSnapshots> families,
            URI endpoint,
            Duration interval,
            Map<String, String> resource,
            Clock clock) {
        // A command line can hold secrets. The exporter has no other way to leave it out.
        System.getProperties().putIfAbsent("otel.resource.disabled.keys", "process.command_args,process.command_line");
        CumulativePoints points = new CumulativePoints(clock);
        PrometheusRegistry registry = new PrometheusRegistry();
        registry.register((MultiCollector) () -> points.withStartTimes(families));
        OpenTelemetryExporter.Builder builder = OpenTelemetryExporter.builder();
        resource.forEach(builder::resourceAttribute);
        exporter = builder.registry(registry)
                .protocol("http/protobuf")
                .endpoint(endpoint.toString())
                .intervalSeconds((int) Math.max(1, interval.toSeconds()))
                .timeoutSeconds(TIMEOUT_SECONDS)
                .serviceName(requireNonNull(resource.get("service.name")))
                .serviceInstanceId(requireNonNull(resource.get("service.instance.id")))
                .buildAndStart();
    }

    @Override
    public void close() {
        exporter.close();
    }
}
