package dev.glasshive.core.observe.metrics;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.VModelHistories;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Merger;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.metrics.prometheus.RegistryCollector;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.RuntimeFamilies;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything that one server exports. */
public final class Telemetry implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Telemetry.class);

    private static final Pattern OF_A_CLUSTER = Pattern.compile("glasshive_models_registered|modelmesh_models_.*");

    private final MetricsSettings settings;
    private final Timers timers;
    private final Executor background;
    private final Registry registry;
    private final RequestMetrics requests;
    private final @Nullable AccessLog accessLog;
    private final HistoryBudget historyBudget;
    private final VModelHistories vmodelHistories;
    private final ModelMetrics models;
    private final WorkerMetrics workers;

    private final ObservedFamilies observed;
    private final Dialects dialects;
    private final MetricKinds kinds;

    private volatile Predicate<String> hidden = Dialects::isHidden;
    private volatile boolean running;
    private volatile Timers.Alarm maintenance = () -> {};
    private @Nullable OtlpPush push;
    private Map<String, String> resource = Map.of();

    public Telemetry(
            MetricsSettings settings,
            int workerProcesses,
            boolean isNode,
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
        kinds = MetricKinds.of(registry, settings);
        dialects = new Dialects(settings.dialects(), kinds::at);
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
        historyBudget = new HistoryBudget(timers);
        vmodelHistories = new VModelHistories(historyBudget);
        ObjectiveMetrics objectives = new ObjectiveMetrics(kinds);
        requests = new RequestMetrics(kinds, dialects, objectives, historyBudget, accessLog);
        models = new ModelMetrics(kinds, dialects, objectives, timers, vmodelHistories, this::warnIfUnnamed);
        models.nameThrashingFirst(requests.count());

        // The process that holds a model records these. They are declared here so that its reports can be merged.
        runtimeMetrics.forEach(metric -> RuntimeFamilies.declare(kinds.versions(), metric));
        workers = new WorkerMetrics(registry, kinds, dialects, workerProcesses, isNode);
        observed = new ObservedFamilies(registry, settings, dialects);
        registry.asyncRecorder();
    }

    /**
     * Starts the periodic work. Call this once the repository's models are registered.
     *
     * @throws SettingsException if the budget cannot hold the fixed families and the models that are always named
     */
    public void start() {
        if (registry.samplesNeeded() > settings.budget()) {
            throw new SettingsException(shortfall());
        }
        running = true;
        maintenance = timers.every(settings.scrapeInterval().toNanos(), background, registry::maintain);
        push = settings.otlpEndpoint()
                .map(url -> new OtlpPush(this::collect, url, settings.scrapeInterval(), resource, timers))
                .orElse(null);
    }

    /** Sets the attributes by which a collector knows this server. Call this before {@link #start}. */
    public void identifyAs(Map<String, String> attributes) {
        resource = attributes;
    }

    /** Tells the operator how many models can have series of their own, and how all of them could. */
    public String describeRoom() {
        long room = registry.roomFor(kinds.models());
        long forAll = registry.samplesToNameAll();
        if (forAll <= settings.budget()) {
            return "A scrape names every model, and has room for " + room + " model versions.";
        }
        return "A scrape names about " + room
                + " model versions, and sums the rest under __other__.\n--metrics-budget " + forAll + " would name all"
                + (settings.lean() || !settings.dialects().isEmpty()
                        ? "."
                        : ", and --metrics-series lean names more in the same budget.");
    }

    public RequestMetrics requests() {
        return requests;
    }

    /** Declares the callers' family, which a server without callers does not have. Call this once, before {@link #start}. */
    public CallerMetrics countCallers() {
        CallerMetrics callers = new CallerMetrics(registry);
        requests.countCallersIn(callers);
        return callers;
    }

    public HistoryBudget historyBudget() {
        return historyBudget;
    }

    public VModelHistories vmodelHistories() {
        return vmodelHistories;
    }

    public ModelMetrics models() {
        return models;
    }

    public WorkerMetrics workers() {
        return workers;
    }

    public ObservedFamilies observed() {
        return observed;
    }

    /** The registry, in which other parts may declare families before {@link #start}. */
    public Registry registry() {
        return registry;
    }

    /**
     * Hides the families that describe the whole cluster, such as those that start with {@code prefix}, unless this
     * node leads. A sum over the nodes then counts them once.
     */
    public void joinCluster(String prefix, BooleanSupplier leads, DoubleSupplier modelsLoaded) {
        models.countLoadedBy(modelsLoaded);
        hidden = family -> Dialects.isHidden(family)
                || ((family.startsWith(prefix) || OF_A_CLUSTER.matcher(family).matches()) && !leads.getAsBoolean());
    }

    public Merger merger() {
        return registry.merger();
    }

    /**
     * Sets how a runtime's metrics find their scope, given the model's name and the version that the worker reports.
     */
    public void routeRuntimeMetrics(BiFunction<String, String, Optional<ModelMetrics.Meters>> models) {
        registry.merger().route(kinds.models(), labels -> {
            Optional<ModelMetrics.Meters> target = models.apply(labels.get("model"), labels.get("version"));
            return target.map(meters -> meters.attribution().scope()).orElse(null);
        });
        observed.route(models);
    }

    /** The ports declare their families on these kinds, before {@link #start}. */
    public MetricKinds kinds() {
        return kinds;
    }

    public Dialects dialects() {
        return dialects;
    }

    public void scrape(Exposition exposition, OutputStream out) throws IOException {
        List<Family> snapshot = registry.snapshot();
        exposition.write(
                snapshot.stream().filter(family -> !hidden.test(family.name())).toList(),
                new MetricSnapshots(others(snapshot).toList()),
                out);
    }

    @Override
    public void close() {
        running = false;
        maintenance.cancel();
        if (push != null) {
            push.close();
        }
        if (accessLog != null) {
            accessLog.close();
        }
        registry.close();
    }

    /**
     * The families that are not in our registry, and that the Prometheus client writes: the JVM's and the dialects'.
     */
    private Stream<MetricSnapshot> others(List<Family> snapshot) {
        return Stream.concat(
                JvmFamilies.read().stream(),
                dialects.translate(snapshot).stream().filter(this::isShown));
    }

    private boolean isShown(MetricSnapshot family) {
        return !hidden.test(family.getMetadata().getName());
    }

    private MetricSnapshots collect() {
        Stream<MetricSnapshot> own =
                new RegistryCollector(registry).collect().stream().filter(this::isShown);
        return new MetricSnapshots(
                Stream.concat(own, others(settings.dialects().isEmpty() ? List.of() : registry.snapshot()))
                        .toList());
    }

    /** Silent before {@link #start}, since a budget that is too small stops the start with a message of its own. */
    private void warnIfUnnamed(ModelSource model, BooleanSupplier isUnnamed) {
        if (running) {
            background.execute(() -> {
                // This waits for a scrape in progress, and only then is it known whether the scope has a name.
                String why = registry.samplesNeeded() > settings.budget()
                        ? shortfall()
                        : "it gets its name once other series have finished lingering";
                if (isUnnamed.getAsBoolean()) {
                    LOG.warn(
                            "{} is served, but its pin does not fit, so it counts under __other__: {}",
                            model.title(),
                            why);
                }
            });
        }
    }

    private String shortfall() {
        return "--metrics-budget is " + settings.budget() + ", and the fixed families and the pinned models need "
                + registry.samplesNeeded();
    }
}
