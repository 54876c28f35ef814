package dev.glasshive.core.observe.metrics;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileStamp;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.VModelHistories;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.VersionStats;
import dev.glasshive.core.observe.metrics.dialect.DialectInstrument;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Exposure;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Instruments;
import dev.glasshive.metrics.Quantity;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.metrics.Scope;
import dev.glasshive.metrics.Watch;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The families of queues, batches and loads, and the scope of each version of a model. */
public final class ModelMetrics {
    /** The incident detector watches a model for as long as so many of its requests wait. */
    public static final int LONG_QUEUE = 8;

    private final EntityKind models;
    private final Dialects dialects;
    private final ObjectiveMetrics objectives;
    private final LoadFailureTimes loadFailureTimes;
    private final Clock clock;
    private final VModelHistories vmodelHistories;
    private final List<String> shownLabels;
    private final BiConsumer<ModelSource, BooleanSupplier> onUnnamed;
    private final QueueMeter queue;
    private final Histogram batchRows;
    private final Counter loads;
    private final Counter loadFailures;
    private final Histogram loadDuration;
    private final Gauge registered;
    private final Gauge loaded;
    private final Counter evictions;
    private final Histogram ageAtEviction;
    private final Gauge memory;
    private final Gauge memoryUsed;
    private final Gauge memoryCapacity;
    private final Gauge repositoryReadable;
    private final EntityKind whole;
    private final AtomicInteger loadedHere = new AtomicInteger();
    private volatile DoubleSupplier loadedAnywhere = loadedHere::get;

    /**
     * {@code onUnnamed} gets each version that must always be named and has no name as its scope opens, with a check of
     * whether that is still so.
     */
    ModelMetrics(
            MetricKinds kinds,
            Dialects dialects,
            ObjectiveMetrics objectives,
            Clock clock,
            VModelHistories vmodelHistories,
            BiConsumer<ModelSource, BooleanSupplier> onUnnamed) {
        this.vmodelHistories = vmodelHistories;
        this.dialects = dialects;
        this.objectives = objectives;
        this.loadFailureTimes = new LoadFailureTimes(kinds);
        this.clock = clock;
        this.models = kinds.models();
        this.whole = kinds.whole();
        this.shownLabels = kinds.settings().labels();
        this.onUnnamed = onUnnamed;
        Instruments versions = kinds.versions();
        Histogram delay =
                kinds.optional("queue_delay_seconds", "Time that requests spent in a batch queue.", Buckets.seconds());
        // Arrivals count towards a name, or a stuck model would earn none until its requests timed out.
        queue = versions.queueMeter("glasshive_model_batch_queue", "requests", delay)
                .ranking()
                .nameFirstAfter(Duration.ofSeconds(5));
        batchRows = versions.histogram(
                "glasshive_model_batch_rows", "Rows in each run that answered requests.", Buckets.exponential(1, 2, 9));
        loads = versions.counter("glasshive_model_loads_total", "Times that the model was loaded.");
        loadFailures = versions.counter("glasshive_model_load_failures_total", "Times that the model failed to load.");
        loadDuration = kinds.optional(
                "load_duration_seconds", "Time that loads took, failed ones included.", Buckets.seconds());
        registered = whole.gauge("glasshive_models_registered", "Model versions that the server knows.");
        loaded = whole.gauge("glasshive_models_loaded", "Model versions in memory.");
        evictions =
                versions.counter("glasshive_model_evictions_total", "Copies of the model that were evicted for room.");
        ageAtEviction = kinds.optional(
                "age_at_eviction_seconds",
                "How long evicted copies had been unused.",
                Buckets.of(1, 10, 60, 300, 900, 3600, 14_400, 86_400, 604_800));
        memory = versions.gauge("glasshive_model_memory_bytes", "Memory that the model's copies take.");
        memoryUsed = whole.gauge("glasshive_memory_used_bytes", "What counts against --memory.");
        memoryCapacity = whole.gauge("glasshive_memory_capacity_bytes", "The value of --memory.");
        repositoryReadable =
                whole.gauge("glasshive_repository_readable", "0 while the repository is gone or cannot be read.");
    }

    /** Names a model before the shipped alert on thrashing fires, which takes 12 evictions in ten minutes. */
    void nameThrashingFirst(Quantity requests) {
        models.nameFirst(evictions.quantity(), 0.2, requests, 6, Duration.ofMinutes(10));
    }

    void countLoadedBy(DoubleSupplier clusterCount) {
        loadedAnywhere = clusterCount;
    }

    public void watchMemory(DoubleSupplier usedBytes, long capacityBytes) {
        loaded.watch(whole.open(), loadedHere::get);
        memoryUsed.watch(whole.open(), usedBytes);
        memoryCapacity.set(whole.open(), (double) capacityBytes);
    }

    /**
     * Feeds the dialects' gauges of loaded and failed models. The suppliers are called only if a dialect shows them.
     */
    public void watchCache(LongSupplier failedVersions, Supplier<Optional<Long>> oldestUseNanos) {
        DoubleSupplier age = () -> oldestUseNanos
                .get()
                .map(used -> (clock.nanoTime() - used) / 1e9)
                .orElse(0.0);
        dialects.watch(DialectInstrument.MODELS_LOADED, whole.open(), () -> loadedAnywhere.getAsDouble());
        dialects.watch(DialectInstrument.MODELS_FAILED, whole.open(), () -> (double) failedVersions.getAsLong());
        dialects.watch(DialectInstrument.OLDEST_USE_AGE, whole.open(), age);
        dialects.watch(
                DialectInstrument.OLDEST_USE_TIME, whole.open(), () -> clock.epochMillis() / 1e3 - age.getAsDouble());
    }

    public void watchRepository(BooleanSupplier readable) {
        repositoryReadable.watch(whole.open(), () -> readable.getAsBoolean() ? 1 : 0);
    }

    /** Opens a version's meters. {@code framework} is empty if the operator owns the model. */
    public Meters open(ModelSource source, String framework, ModelStats stats) {
        Meters meters = new Meters(source, framework, stats);
        registered.add(meters.scope(), 1);
        return meters;
    }

    /** One version's meters, labelled by its {@link ModelSource#versionName}. All of its queues show as one. */
    public final class Meters implements QueueMeter.Probe {
        private final List<QueueMeter.Probe> queues = new CopyOnWriteArrayList<>();
        private final VersionStats versionStats = new VersionStats();
        private volatile Attribution attribution;

        /**
         * The attribution for each vmodel. The map is replaced whole, under this object's lock. An event loop may take
         * that lock, since opening and closing a scope never wait for a scrape. It comes before the metrics library's
         * locks.
         */
        private volatile Map<String, Attribution> aliased = Map.of();

        /** Its scopes in the {@link ObservedFamilies}. */
        @GuardedBy("this")
        private Set<Scope> observed = Set.of();

        @GuardedBy("this")
        private ModelSource labelledBy;

        @GuardedBy("this")
        private String framework;

        @GuardedBy("this")
        private long bytes;

        @GuardedBy("this")
        private long lastReplicaBytes;

        @GuardedBy("this")
        private @Nullable FileStamp lastFiles;

        @GuardedBy("this")
        private boolean closed;

        private Meters(ModelSource source, String framework, ModelStats stats) {
            this.framework = framework;
            labelledBy = source;
            stats.setObjective(source.settings().objective());
            attribution = openOwn(stats);
            checkNamed(scope());
        }

        public Attribution attribution() {
            return attribution;
        }

        /** The attribution of the requests that come through a vmodel. Its scope opens on first use. */
        public Attribution attribution(String vmodel) {
            Attribution known = aliased.get(vmodel);
            return known == null ? openAlias(vmodel) : known;
        }

        /** Names the version in the scrape until the result is closed. {@code vmodel} is empty for direct calls. */
        public Watch pin(String vmodel) {
            return (vmodel.isEmpty() ? attribution : attribution(vmodel))
                    .scope()
                    .pin();
        }

        /** Closes the scopes of vmodels that have been deleted. */
        public synchronized void closeAliases(Collection<String> vmodels) {
            if (!aliased.isEmpty()) {
                Map<String, Attribution> rest = new HashMap<>(aliased);
                vmodels.stream()
                        .map(rest::remove)
                        .filter(Objects::nonNull)
                        .forEach(gone -> gone.scope().close());
                aliased = rest;
            }
        }

        /**
         * Takes the version's new settings and owner. A scope's labels are fixed, so changed labels need new scopes.
         */
        public synchronized void follow(ModelSource source, String owner) {
            ModelSettings now = source.settings();
            ModelSettings before = labelledBy.settings();
            attribution.stats().setObjective(now.objective());
            if (!closed
                    && (!owner.equals(framework)
                            || !source.versionName().equals(labelledBy.versionName())
                            || !now.type().equals(before.type())
                            || now.objective().isSet() != before.objective().isSet()
                            || !now.metrics().equals(before.metrics()))) {
                labelledBy = source;
                framework = owner;
                closeScopes();
                attribution = openOwn(attribution.stats());
                checkNamed(scope());
                memory.set(scope(), (double) bytes);
            }
        }

        public synchronized void memoryChanged(long change) {
            bytes += change;
            if (!closed) {
                memory.set(scope(), (double) bytes);
            }
        }

        public synchronized long memoryBytes() {
            return bytes;
        }

        public void evicted(long unusedNanos, Disruption why) {
            evictions.increment(scope());
            attribution.stats().add(ModelOccurrence.EVICTION);
            attribution.stats().disturb(why);
            ageAtEviction.observeNanos(scope(), unusedNanos);
            dialects.record(DialectInstrument.UNUSED_SECONDS, scope(), unusedNanos / 1e9);
        }

        public Watch watchQueue(QueueMeter.Probe probe) {
            queues.add(probe);
            return () -> queues.remove(probe);
        }

        public void arrived(int waiting) {
            queue.arrived(scope(), waiting);
            waiting(waiting);
            dialects.record(DialectInstrument.QUEUE_LENGTH, scope(), waiting);
        }

        /** Shows a growing queue to the incident detector, which otherwise sees only the requests that have ended. */
        public void waiting(int ahead) {
            if (ahead == LONG_QUEUE) {
                attribution.stats().noteLongQueue();
            }
        }

        public void left(long waitedNanos) {
            queue.left(scope(), waitedNanos);
        }

        public void ran(long rows, long computeNanos) {
            versionStats.addRun(rows, computeNanos);
            batchRows.observe(scope(), (double) rows);
        }

        /** The size of its last replica, which outlasts an eviction. */
        public synchronized long lastReplicaBytes() {
            return lastReplicaBytes;
        }

        /** {@code files} identifies what was loaded, so that other files under the same label get figures of their own. */
        public void loadSucceeded(long nanos, long replicaBytes, FileStamp files) {
            boolean replaced;
            synchronized (this) {
                replaced = lastFiles != null && !lastFiles.includes(files) && !files.includes(lastFiles);
                lastFiles = files;
                lastReplicaBytes = replicaBytes;
            }
            if (replaced) {
                attribution.stats().replaceVersion(attribution.version());
            }
            loads.increment(scope());
            loadDuration.observeNanos(scope(), nanos);
            attribution.stats().add(ModelOccurrence.LOAD);
            dialects.record(DialectInstrument.LOAD_SECONDS, scope(), nanos / 1e9);
            dialects.record(DialectInstrument.LOADED_BYTES, scope(), (double) replicaBytes);
        }

        public void loadFailed(long nanos) {
            loadFailures.increment(scope());
            synchronized (this) {
                loadFailureTimes.setToNow(labelledBy, framework);
            }
            loadDuration.observeNanos(scope(), nanos);
            dialects.record(DialectInstrument.LOAD_FAILURES, scope(), 1);
        }

        /** Counts a version that has come into memory (1) or left it (-1). */
        public void residencyChanged(int change) {
            loadedHere.addAndGet(change);
        }

        public synchronized void close() {
            closed = true;
            registered.add(scope(), -1);
            closeScopes();
        }

        @Override
        public int depth() {
            int depth = 0;
            for (QueueMeter.Probe each : queues) {
                depth += each.depth();
            }
            return depth;
        }

        @Override
        public OptionalLong oldestArrivalNanos() {
            OptionalLong oldest = OptionalLong.empty();
            for (QueueMeter.Probe each : queues) {
                OptionalLong arrival = each.oldestArrivalNanos();
                if (oldest.isEmpty() || (arrival.isPresent() && arrival.getAsLong() - oldest.getAsLong() < 0)) {
                    oldest = arrival;
                }
            }
            return oldest;
        }

        /**
         * Gives {@code opener} the version's settings and owner, and closes its scope with the version's own. Empty if
         * the version is closed.
         */
        synchronized Optional<Scope> openObserved(BiFunction<ModelSettings, String, Scope> opener) {
            if (closed) {
                return Optional.empty();
            }
            Scope scope = opener.apply(labelledBy.settings(), framework);
            if (!observed.contains(scope)) {
                observed = Stream.concat(observed.stream(), Stream.of(scope)).collect(Collectors.toSet());
            }
            return Optional.of(scope);
        }

        private Scope scope() {
            return attribution.scope();
        }

        @GuardedBy("this")
        private void closeScopes() {
            observed.forEach(Scope::close);
            observed = Set.of();
            scope().close();
            Optional.ofNullable(attribution.objectiveScope()).ifPresent(Scope::close);
            aliased.values().forEach(alias -> alias.scope().close());
            aliased = Map.of();
        }

        private synchronized Attribution openAlias(String vmodel) {
            if (!closed && !aliased.containsKey(vmodel)) {
                Attribution alias = openScope(vmodel, attribution.stats());
                Map<String, Attribution> more = new HashMap<>(aliased);
                more.put(vmodel, alias);
                aliased = more;
                checkNamed(alias.scope());
            }
            return aliased.getOrDefault(vmodel, attribution);
        }

        private synchronized boolean isOpen(Scope scope) {
            return !closed && (scope == scope() || aliased.values().stream().anyMatch(alias -> alias.scope() == scope));
        }

        @GuardedBy("this")
        private Attribution openOwn(ModelStats stats) {
            Attribution own = openScope("", stats);
            queue.watch(own.scope(), this);
            return own;
        }

        @GuardedBy("this")
        private Attribution openScope(String vmodel, ModelStats stats) {
            String name = labelledBy.name();
            String version = labelledBy.versionName();
            ModelSettings settings = labelledBy.settings();
            Exposure labels = settings.metrics()
                    .labels()
                    .map(Exposure.usual()::withLabels)
                    .orElse(Exposure.usual());
            Exposure exposure = settings.metrics().alwaysNamed() ? labels.pinned() : labels;
            Scope scope = models.open(exposure, name, version, vmodel, settings.type(), framework);
            Attribution.Alias alias = vmodel.isEmpty()
                    ? null
                    : new Attribution.Alias(vmodelHistories.of(vmodel), VersionHistory.labelInVModel(name, version));
            // A vmodel's attribution finds the objective's scope open already, and shares it.
            Scope objectiveScope = objectives.open(name, version, settings, framework);
            return new Attribution(scope, objectiveScope, stats, versionStats, name, version, vmodel, alias);
        }

        /** Call this only once the scope is stored, since another thread may run {@link #isOpen} at once. */
        @GuardedBy("this")
        private void checkNamed(Scope scope) {
            ModelSettings.Metrics wanted = labelledBy.settings().metrics();
            if (wanted.alwaysNamed()
                    && !scope.isNamed()
                    && !wanted.labels().orElse(shownLabels).isEmpty()) {
                onUnnamed.accept(labelledBy, () -> !scope.isNamed() && isOpen(scope));
            }
        }
    }
}
