package dev.glasshive.server.insight;

import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.catalog.Hosting;
import dev.glasshive.server.catalog.ModelEntry;
import dev.glasshive.server.support.Timers;
import dev.glasshive.server.timing.Allowance;
import dev.glasshive.server.timing.ModelTally;
import dev.glasshive.server.timing.ServerTrend;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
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
    private final Executor background;
    private volatile Timers.Alarm nextStep = () -> {};
    private volatile boolean closed;

    public Insight(Catalog catalog, Hosting hosting, Executor background) {
        this.catalog = catalog;
        this.hosting = hosting;
        this.allowance = hosting.telemetry().allowance();
        this.background = background;
        stepLater(1);
    }

    public Ranking rank(Ranking.Query query) {
        return Ranking.of(
                catalog.entries(),
                query,
                allowance.secondAgo(query.window()),
                hosting.timers().nanoTime());
    }

    public Diagnosis explain(ModelEntry model, Duration window) {
        int from = allowance.secondAgo(window);
        ModelTally.Review review = model.tally().review(from);
        Supplier<Optional<String>> neighbour =
                () -> Neighbours.culprit(model, review.neighbour(), catalog.entries(), from);
        return Diagnosis.of(
                Evidence.gather(
                        model, review, neighbour, timeOf(from), hosting.timers().nanoTime()),
                window);
    }

    public List<ServerTrend.Point> trend(Duration window) {
        return hosting.telemetry().requests().trend().since(now().minus(window));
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
