package dev.glasshive.server.telemetry;

import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Merger;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.settings.MetricsSettings;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Timers;
import dev.glasshive.server.timing.Allowance;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything that one server exports. */
public final class Telemetry implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Telemetry.class);

    /** More pairs of a route or method and a code than the ports can give. */
    private static final int HTTP_SERIES = 88;

    private static final int GRPC_SERIES = 96;

    private final MetricsSettings settings;
    private final Timers timers;
    private final Executor background;
    private final Registry registry;
    private final RequestMetrics requests;
    private final @Nullable AccessLog accessLog;
    private final Allowance allowance;
    private final ModelMetrics models;
    private final WorkerMetrics workers;
    private final EntityKind modelKind;
    private final CallCounter http;
    private final CallCounter grpc;

    private volatile boolean running;
    private volatile Timers.@Nullable Alarm nextMaintenance;
    private @Nullable OtlpPush push;

    public Telemetry(
            MetricsSettings settings,
            int workerProcesses,
            List<RuntimeMetric> runtimeMetrics,
            Timers timers,
            Executor background) {
        this.settings = settings;
        this.timers = timers;
        this.background = background;
        registry = Registry.builder()
                .budget(settings.budget())
                .reserve(JvmFamilies.MAX_SAMPLES)
                .scrapeInterval(settings.scrapeInterval())
                .linger(settings.linger())
                .clock(timers)
                .withoutThread()
                .build();
        Kinds kinds = Kinds.of(registry, settings);
        Counter dropped = kinds.whole()
                .counter(
                        "glasshive_access_log_dropped_total",
                        "Lines that the access log has lost, being full or failing.");
        accessLog = settings.accessLog()
                .map(file -> new AccessLog(
                        file,
                        settings.accessLogSlowerThan(),
                        timers,
                        lines -> dropped.add(kinds.whole().open(), lines)))
                .orElse(null);
        requests = new RequestMetrics(kinds, accessLog);
        allowance = new Allowance(timers);
        models = new ModelMetrics(kinds, this::reportFoldedPin);
        modelKind = kinds.models();
        // Declared for merging into: the process that holds a model records them.
        runtimeMetrics.forEach(metric -> RuntimeFamilies.declare(kinds.versions(), metric));
        workers = new WorkerMetrics(registry, kinds, workerProcesses);
        http = new CallCounter(
                registry.fixedKind(HTTP_SERIES, "route", "code"),
                "glasshive_http_requests_total",
                "Requests on the HTTP port.");
        grpc = new CallCounter(
                registry.fixedKind(GRPC_SERIES, "method", "code"),
                "glasshive_grpc_requests_total",
                "Calls on the gRPC port.");
        registry.asyncRecorder();
    }

    /**
     * Starts the work that the clock drives, once the repository's models are registered.
     *
     * @throws SettingsException if the budget cannot hold the fixed families and the pins
     */
    public void start() {
        if (registry.samplesNeeded() > settings.budget()) {
            throw new SettingsException(shortfall());
        }
        running = true;
        scheduleMaintenance();
        push = settings.otlpEndpoint()
                .map(url -> new OtlpPush(registry, url, settings.scrapeInterval()))
                .orElse(null);
    }

    public RequestMetrics requests() {
        return requests;
    }

    public Allowance allowance() {
        return allowance;
    }

    public ModelMetrics models() {
        return models;
    }

    public WorkerMetrics workers() {
        return workers;
    }

    /** For parts that declare their own families, before {@link #start}. */
    public Registry registry() {
        return registry;
    }

    public Merger merger() {
        return registry.merger();
    }

    /** Says under what a runtime's metrics count, given a model's name and version. */
    public void routeRuntimeMetrics(BiFunction<String, String, Optional<Attribution>> models) {
        merger().route(
                        modelKind,
                        labels -> models.apply(labels.get("model"), labels.get("version"))
                                .map(Attribution::scope)
                                .orElse(null));
    }

    public CallCounter http() {
        return http;
    }

    public CallCounter grpc() {
        return grpc;
    }

    public void scrape(Exposition exposition, OutputStream out) throws IOException {
        exposition.write(registry.snapshot(), JvmFamilies.read(), out);
    }

    @Override
    public void close() {
        running = false;
        Optional.ofNullable(nextMaintenance).ifPresent(Timers.Alarm::cancel);
        if (push != null) {
            push.close();
        }
        if (accessLog != null) {
            accessLog.close();
        }
        registry.close();
    }

    private void scheduleMaintenance() {
        nextMaintenance = timers.after(settings.scrapeInterval().toNanos(), () -> background.execute(this::maintain));
    }

    private void maintain() {
        try {
            registry.maintain();
        } finally {
            if (running) {
                scheduleMaintenance();
            }
        }
    }

    /** At start, the refusal says it all. */
    private void reportFoldedPin(ModelSource model) {
        if (running) {
            String why = registry.samplesNeeded() > settings.budget()
                    ? shortfall()
                    : "it gets its name once other series have finished lingering";
            LOG.warn("{} is served, but its pin does not fit, so it counts under __other__: {}", model.title(), why);
        }
    }

    private String shortfall() {
        return "--metrics-budget is " + settings.budget() + ", and the fixed families and the pinned models need "
                + registry.samplesNeeded();
    }
}
