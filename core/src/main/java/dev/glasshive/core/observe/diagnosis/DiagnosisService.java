package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.VModelHistories;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Ranks and explains the models, from their histories on this node and from what the peers have answered. Its timer ends
 * each step of the server's trend, and compacts the histories.
 */
public final class DiagnosisService implements AutoCloseable {

    private static final int STEPS_PER_COMPACTION = 6;

    private final Catalog catalog;
    private final VModels vmodels;
    private final VModelHistories vmodelHistories;
    private final HistoryBudget budget;
    private final HistoryReader reader;
    private final ServerTrend trend;
    private final LongSupplier usedBytes;
    private final Timers timers;
    private final String nodeId;
    private final Executor background;
    private final Timers.Alarm trendSteps;
    private int stepsTaken;

    public DiagnosisService(
            Catalog catalog,
            VModels vmodels,
            Telemetry telemetry,
            HistoryReader reader,
            Timers timers,
            String nodeId,
            LongSupplier usedBytes,
            Executor background) {
        this.catalog = catalog;
        this.vmodels = vmodels;
        this.vmodelHistories = telemetry.vmodelHistories();
        this.budget = telemetry.historyBudget();
        this.trend = telemetry.requests().trend();
        this.usedBytes = usedBytes;
        this.reader = reader;
        this.timers = timers;
        this.nodeId = nodeId;
        this.background = background;
        budget.marks().add(Mark.Kind.RESTART, null, "The server started.");
        trendSteps = timers.every(ServerTrend.STEP.toNanos(), Runnable::run, this::endStep);
    }

    public ModelRanking rank(ModelRanking.Query query, Collection<List<PeerQuery.ModelUsage>> peers) {
        return ModelRanking.of(
                catalog.entries(),
                peers.stream().flatMap(List::stream).collect(Collectors.groupingBy(PeerQuery.ModelUsage::name)),
                query,
                reader.totals(query.window()),
                timers.nanoTime());
    }

    /** Returns this node's part of a peer's ranking. It leaves out the models that have nothing to report. */
    public List<PeerQuery.ModelUsage> usage(Duration window, String search) {
        HistoryReader.Totals totals = reader.totals(window);
        WindowStats stats = new WindowStats();
        List<PeerQuery.ModelUsage> usage = new ArrayList<>();
        catalog.entries().stream().filter(ModelRanking.nameContains(search)).forEach(model -> {
            if (totals.addTo(model.stats(), stats) || model.memoryBytes() != 0 || model.queueDepth() != 0) {
                usage.add(new PeerQuery.ModelUsage(
                        model.name(), PackedStats.of(stats), ModelGauges.of(model, timers.nanoTime())));
                stats.clear();
            }
        });
        return usage;
    }

    /**
     * Finds what an operator means by a name. A model comes before a vmodel of the same name.
     *
     * @param version a label, or empty for all versions
     * @throws Refusal if there is no such model or version
     */
    public Subject resolve(String name, String version) {
        return find(
                new HistoryKey(name, version, version.isEmpty() && !catalog.has(name) && vmodels.lookUp(name) != null));
    }

    /** Returns empty if the model, the version or the vmodel has gone. */
    public Optional<Subject> lookUp(HistoryKey key) {
        try {
            return Optional.of(find(key));
        } catch (Refusal notFound) {
            return Optional.empty();
        }
    }

    /** Adds the peers' statistics of a model to those of this node. */
    public ClusterModelStats merge(Subject subject, Duration window, Map<String, NodeModelStats> peers) {
        Map<String, NodeModelStats> byNode = new LinkedHashMap<>();
        byNode.put(
                nodeId,
                NodeModelStats.of(
                        subject, subject.snapshot(reader, window), now().minus(window), timers.nanoTime(), () -> ""));
        byNode.putAll(peers);
        return new ClusterModelStats(byNode, budget.currentSecond());
    }

    public Diagnosis explain(Subject subject, Duration window, ClusterModelStats stats) {
        return explain(
                subject,
                window,
                stats,
                () -> NeighbourCheck.culprit(subject.model(), catalog.entries(), budget.windowStart(window)));
    }

    /** {@code neighbourHere} finds the model that kept the subject from this node's compute slots. */
    public Diagnosis explain(
            Subject subject, Duration window, ClusterModelStats stats, Supplier<Optional<String>> neighbourHere) {
        // If the model runs only on other nodes, its requests did not wait for the compute slots of this one.
        boolean runsHere =
                subject.model().blocker().isPresent() || stats.blocker().isEmpty();
        Supplier<Optional<String>> neighbour = () -> (runsHere ? neighbourHere.get() : Optional.<String>empty())
                .or(() -> stats.first(NodeModelStats::neighbour));
        return Diagnosis.of(
                Evidence.gather(subject, stats, neighbour, budget.windowStart(window), this::timeOf), window);
    }

    /** Returns this node's part of a peer's explanation, or empty if this node does not know the model. */
    public Optional<NodeModelStats> modelStats(HistoryKey key, Duration window) {
        int from = budget.windowStart(window);
        return lookUp(key)
                .map(subject -> NodeModelStats.of(
                        subject,
                        subject.snapshot(reader, window),
                        now().minus(window),
                        timers.nanoTime(),
                        () -> NeighbourCheck.culprit(subject.model(), catalog.entries(), from)
                                .orElse("")));
    }

    /**
     * Returns a model's last hour from before the server's start, if its newest version has come since. Any other model is not
     * compared with that time, because a server that has just started is slower for a while.
     */
    public List<ModelStats.Span> spansOfReplacedVersions(ModelStats stats) {
        if (budget.windowStart(HistoryBudget.IN_MEMORY) > 0) {
            return List.of();
        }
        ModelStats.Snapshot hour = reader.snapshot(stats, "", HistoryBudget.IN_MEMORY);
        boolean released = hour.versions().stream().anyMatch(version -> version.firstSecond() >= 0);
        return hour.spans().stream()
                .filter(span -> released && span.lastSecond() < 0)
                .toList();
    }

    /** Adds the peers' steps to this node's. */
    public List<ServerTrend.Point> trend(Duration window, Collection<List<ServerTrend.Point>> peers) {
        return ServerTrend.merge(window, trend.read(window, now()), peers);
    }

    /** Returns this node's marks of the server and of these models or vmodels; if none is named, of all. */
    public List<Mark> marks(Duration window, List<String> models) {
        return budget.marks().since(now().minus(window), models);
    }

    public Instant timeOf(int second) {
        return budget.timeOf(second);
    }

    /** When each model that has been used last had a request on this node, in seconds since 1970. */
    public Map<String, Long> lastUses() {
        Map<String, Long> seconds = new HashMap<>();
        catalog.entries()
                .forEach(model ->
                        model.stats().lastUse().ifPresent(time -> seconds.put(model.name(), time.getEpochSecond())));
        return seconds;
    }

    @Override
    public void close() {
        trendSteps.cancel();
        trend.endStep(now(), usedBytes.getAsLong());
    }

    private Subject find(HistoryKey key) {
        if (key.isVModel()) {
            ModelVersion active = vmodels.find(key.name()).active();
            return new Subject(
                    key,
                    vmodelHistories.of(key.name()),
                    catalog.entry(active.key().name()),
                    List.of(active));
        }
        ModelEntry model = catalog.entry(key.name());
        if (key.version().isEmpty()) {
            return new Subject(key, model.stats(), model, model.versions());
        }
        ModelVersion version = catalog.find(key.name(), key.version());
        return new Subject(
                new HistoryKey(key.name(), version.source().versionName(), false),
                model.stats(),
                model,
                List.of(version));
    }

    private Instant now() {
        return Instant.ofEpochMilli(timers.epochMillis());
    }

    private void endStep() {
        trend.endStep(now(), usedBytes.getAsLong());
        if (++stepsTaken % STEPS_PER_COMPACTION == 0) {
            background.execute(() -> {
                catalog.entries().forEach(model -> model.stats().compact());
                vmodelHistories.all().forEach(ModelStats::compact);
            });
        }
    }
}
