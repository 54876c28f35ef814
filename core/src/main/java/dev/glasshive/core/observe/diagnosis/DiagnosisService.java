package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Tally;
import dev.glasshive.cluster.wire.Testimony;
import dev.glasshive.cluster.wire.TrendStep;
import dev.glasshive.common.Timers;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.Telemetry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Answers which model is slow or failing, and why, from what the models have kept. It also keeps that within its bounds. */
public final class DiagnosisService implements AutoCloseable {
    public static final Duration LONGEST_WINDOW = Duration.ofHours(1);

    private static final int STEPS_BETWEEN_TIDYINGS = 6;

    private final Catalog catalog;
    private final Telemetry telemetry;
    private final Timers timers;
    private final String nodeId;
    private final LongSupplier usedBytes;
    private final HistoryBudget allowance;
    private final LocalStatsCollector witness;
    private final Executor background;
    private volatile Timers.Alarm nextStep = () -> {};
    private volatile boolean closed;

    public DiagnosisService(
            Catalog catalog,
            Telemetry telemetry,
            Timers timers,
            String nodeId,
            LongSupplier usedBytes,
            Executor background) {
        this.catalog = catalog;
        this.telemetry = telemetry;
        this.timers = timers;
        this.nodeId = nodeId;
        this.usedBytes = usedBytes;
        this.allowance = telemetry.historyBudget();
        this.witness = new LocalStatsCollector(allowance, timers);
        this.background = background;
        stepLater(1);
    }

    /** {@code others} are the other nodes' tallies, by model. */
    public ModelRanking rank(ModelRanking.Query query, Map<String, List<Tally>> others) {
        return ModelRanking.of(
                catalog.entries(), others, query, allowance.secondAgo(query.window()), timers.nanoTime());
    }

    /** For another node's ranking. */
    public List<Tally> tallies(Duration window, String search) {
        int from = allowance.secondAgo(window);
        WindowStats scratch = new WindowStats();
        return catalog.entries().stream()
                .filter(ModelRanking.named(search))
                .flatMap(model -> witness.tally(model, from, scratch).stream())
                .toList();
    }

    /** {@code others} are the other nodes' testimonies. */
    public Diagnosis explain(ModelEntry model, Duration window, Map<String, Testimony> others) {
        int from = allowance.secondAgo(window);
        ModelStats.Review own = model.tally().review(from);
        Map<String, Testimony> all = new LinkedHashMap<>();
        all.put(nodeId, witness.testify(model, own).build());
        all.putAll(others);
        ClusterModelStats file = new ClusterModelStats(all, allowance.second(), timers.epochMillis());
        // A node without a copy has seen nothing of the slots that the requests waited for.
        boolean ranHere = others.values().stream().allMatch(said -> said.getCopiesCount() == 0)
                || model.holdUp().isPresent();
        Supplier<Optional<String>> neighbour = () -> (ranHere
                        ? NeighbourCheck.culprit(model, own.neighbour(), catalog.entries(), from)
                        : Optional.<String>empty())
                .or(() -> file.first(Testimony::getNeighbour));
        return Diagnosis.of(Evidence.gather(model, file, neighbour, timeOf(from)), file, window);
    }

    /** For another node's explanation. */
    public Testimony testify(ModelEntry model, Duration window) {
        int from = allowance.secondAgo(window);
        ModelStats.Review review = model.tally().review(from);
        Testimony.Builder said = witness.testify(model, review);
        if (said.getCopiesCount() > 0) {
            NeighbourCheck.culprit(model, review.neighbour(), catalog.entries(), from)
                    .ifPresent(said::setNeighbour);
        }
        return said.build();
    }

    /** Each of the {@code others} is one node's steps, which are matched from the last. */
    public List<ServerTrend.Point> trend(Duration window, List<List<TrendStep>> others) {
        List<ServerTrend.Point> points =
                new ArrayList<>(telemetry.requests().trend().since(now().minus(window)));
        for (List<TrendStep> steps : others) {
            for (int age = 0; age < Math.min(steps.size(), points.size()); age++) {
                ServerTrend.Point sum = points.get(points.size() - 1 - age);
                WindowStats figures = WindowStats.unpack(sum.figures());
                figures.add(steps.get(age).getFigures());
                points.set(
                        points.size() - 1 - age,
                        new ServerTrend.Point(
                                sum.time(),
                                figures.pack(),
                                sum.memoryBytes() + steps.get(age).getMemoryBytes()));
            }
        }
        return points;
    }

    /** For another node's trend. */
    public List<TrendStep> trendSteps(Duration window) {
        List<TrendStep> steps = new ArrayList<>();
        trend(window, List.of())
                .forEach(point -> steps.add(TrendStep.newBuilder()
                        .setFigures(point.figures())
                        .setMemoryBytes(point.memoryBytes())
                        .build()));
        Collections.reverse(steps);
        return steps;
    }

    public Instant timeOf(int second) {
        return allowance.timeOf(second);
    }

    @Override
    public void close() {
        closed = true;
        nextStep.cancel();
    }

    private Instant now() {
        return Instant.ofEpochMilli(timers.epochMillis());
    }

    private void stepLater(long step) {
        nextStep = timers.after(ServerTrend.STEP.toNanos(), () -> {
            telemetry.requests().trend().step(now(), usedBytes.getAsLong());
            if (step % STEPS_BETWEEN_TIDYINGS == 0) {
                background.execute(
                        () -> catalog.entries().forEach(model -> model.tally().tidy()));
            }
            if (!closed) {
                stepLater(step + 1);
            }
        });
    }
}
