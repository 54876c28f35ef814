package dev.glasshive.server.insight;

import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.catalog.Hosting;
import dev.glasshive.server.catalog.ModelEntry;
import dev.glasshive.server.mesh.Tally;
import dev.glasshive.server.mesh.Testimony;
import dev.glasshive.server.mesh.TrendStep;
import dev.glasshive.server.support.Timers;
import dev.glasshive.server.timing.Allowance;
import dev.glasshive.server.timing.Figures;
import dev.glasshive.server.timing.ModelTally;
import dev.glasshive.server.timing.ServerTrend;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Answers which model is slow or failing, and why, from what the models have kept. It also keeps that within its bounds. */
public final class Insight implements AutoCloseable {
    public static final Duration LONGEST_WINDOW = Duration.ofHours(1);

    private static final int STEPS_BETWEEN_TIDYINGS = 6;

    private final Catalog catalog;
    private final Hosting hosting;
    private final Allowance allowance;
    private final Witness witness;
    private final Executor background;
    private volatile Timers.Alarm nextStep = () -> {};
    private volatile boolean closed;

    public Insight(Catalog catalog, Hosting hosting, Executor background) {
        this.catalog = catalog;
        this.hosting = hosting;
        this.allowance = hosting.telemetry().allowance();
        this.witness = new Witness(allowance, hosting.timers());
        this.background = background;
        stepLater(1);
    }

    /** {@code others} are the other nodes' tallies, by model. */
    public Ranking rank(Ranking.Query query, Map<String, List<Tally>> others) {
        return Ranking.of(
                catalog.entries(),
                others,
                query,
                allowance.secondAgo(query.window()),
                hosting.timers().nanoTime());
    }

    /** For another node's ranking. */
    public List<Tally> tallies(Duration window, String search) {
        int from = allowance.secondAgo(window);
        Figures scratch = new Figures();
        return catalog.entries().stream()
                .filter(Ranking.named(search))
                .flatMap(model -> witness.tally(model, from, scratch).stream())
                .toList();
    }

    /** {@code others} are the other nodes' testimonies. */
    public Diagnosis explain(ModelEntry model, Duration window, Map<String, Testimony> others) {
        int from = allowance.secondAgo(window);
        ModelTally.Review own = model.tally().review(from);
        Map<String, Testimony> all = new LinkedHashMap<>();
        all.put(hosting.fleet().nodeId(), witness.testify(model, own).build());
        all.putAll(others);
        CaseFile file = new CaseFile(all, allowance.second(), hosting.timers().epochMillis());
        // A node without a copy has seen nothing of the slots that the requests waited for.
        boolean ranHere = others.values().stream().allMatch(said -> said.getCopiesCount() == 0)
                || model.holdUp().isPresent();
        Supplier<Optional<String>> neighbour = () -> (ranHere
                        ? Neighbours.culprit(model, own.neighbour(), catalog.entries(), from)
                        : Optional.<String>empty())
                .or(() -> file.first(Testimony::getNeighbour));
        return Diagnosis.of(Evidence.gather(model, file, neighbour, timeOf(from)), file, window);
    }

    /** For another node's explanation. */
    public Testimony testify(ModelEntry model, Duration window) {
        int from = allowance.secondAgo(window);
        ModelTally.Review review = model.tally().review(from);
        Testimony.Builder said = witness.testify(model, review);
        if (said.getCopiesCount() > 0) {
            Neighbours.culprit(model, review.neighbour(), catalog.entries(), from)
                    .ifPresent(said::setNeighbour);
        }
        return said.build();
    }

    /** Each of the {@code others} is one node's steps, which are matched from the last. */
    public List<ServerTrend.Point> trend(Duration window, List<List<TrendStep>> others) {
        List<ServerTrend.Point> points =
                new ArrayList<>(hosting.telemetry().requests().trend().since(now().minus(window)));
        for (List<TrendStep> steps : others) {
            for (int age = 0; age < Math.min(steps.size(), points.size()); age++) {
                ServerTrend.Point sum = points.get(points.size() - 1 - age);
                Figures figures = Figures.unpack(sum.figures());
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
        return Instant.ofEpochMilli(hosting.timers().epochMillis());
    }

    private void stepLater(long step) {
        nextStep = hosting.timers().after(ServerTrend.STEP.toNanos(), () -> {
            hosting.telemetry()
                    .requests()
                    .trend()
                    .step(now(), hosting.placement().usedBytes());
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
