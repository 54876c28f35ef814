package dev.glasshive.server;

import dev.glasshive.api.service.InferenceService;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.observe.trace.TraceExporter;
import dev.glasshive.time.Timers;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Sets up what a server sends to an OpenTelemetry collector. */
final class Exports {
    private Exports() {}

    /** Names the server for its metrics and traces, and starts the exporter of traces if the settings ask for one. */
    static Optional<TraceExporter> start(
            ServerSettings settings, Telemetry telemetry, Catalog catalog, String nodeId, Timers timers) {
        TraceSettings traces = settings.metrics().traces();
        if (traces.endpoint().isEmpty() && settings.metrics().otlpEndpoint().isEmpty()) {
            return Optional.empty();
        }
        Map<String, String> resource = Map.of(
                "service.name", "glasshive",
                "service.version", InferenceService.serverVersion(),
                "service.instance.id", instanceOf(settings, nodeId));
        telemetry.identifyAs(resource);
        if (traces.endpoint().isEmpty()) {
            return Optional.empty();
        }
        TraceExporter exporter = new TraceExporter(
                traces,
                resource,
                telemetry.registry(),
                model -> catalog.lookUpModel(model)
                        .map(entry -> entry.history().events())
                        .orElse(List.of()),
                timers);
        telemetry.requests().traceWith(exporter);
        return Optional.of(exporter);
    }

    /** A server that is alone and has no --node-id is known by its machine and its port, which outlast a restart. */
    private static String instanceOf(ServerSettings settings, String nodeId) {
        if (!nodeId.isEmpty() || settings.metrics().instance().isPresent()) {
            return settings.metrics().instance().orElse(nodeId);
        }
        try {
            return InetAddress.getLocalHost().getHostName() + ":" + settings.httpPort();
        } catch (UnknownHostException e) {
            return settings.host() + ":" + settings.httpPort();
        }
    }
}
