package dev.glasshive.core.observe.incident;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Activity;
import dev.glasshive.core.observe.history.EndedRequest;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Seeded simulations of one model's requests, second by second. */
class OnsetTest {
    private static final long MILLI = 1_000_000;

    private final ManualTimers clock = new ManualTimers();
    private final HistoryBudget budget = new HistoryBudget(clock);

    @Test
    void steadyNoiseAndSinglePausesAreNoIncident() {
        for (int seed = 0; seed < 100; seed++) {
            Random random = new Random(seed);
            ModelStats stats = newStats();
            int rate = 1 + random.nextInt(40);
            double median = MILLI * Math.exp(4 * random.nextDouble() - 1);
            for (int second = 0; second < 120; second++) {
                boolean paused = second == 70;
                run(
                        stats,
                        rate,
                        () -> random.nextDouble() < 0.005,
                        () -> (long) (median * Math.exp(0.6 * random.nextGaussian())) + (paused ? 300 * MILLI : 0));
                if (second % 5 == 0) {
                    assertThat(find(stats).filter(Onset::lasting))
                            .as("seed %d, second %d", seed, second)
                            .isEmpty();
                }
            }
        }
    }

    @Test
    void failuresAndSlownessAreFoundWithTheirStart() {
        for (int seed = 0; seed < 100; seed++) {
            Random random = new Random(seed);
            ModelStats stats = newStats();
            int rate = 20 + random.nextInt(40);
            boolean fails = seed % 2 == 0;
            LongSupplier usual = () -> (long) (2 * MILLI * Math.exp(0.4 * random.nextGaussian()));
            IntStream.range(0, 60).forEach(second -> run(stats, rate, () -> false, usual));
            int start = budget.currentSecond();
            IntStream.range(0, 7)
                    .forEach(second -> run(
                            stats,
                            rate,
                            () -> fails && random.nextDouble() < 0.3,
                            () -> usual.getAsLong() * (fails ? 1 : 15)));

            Onset onset = find(stats).orElseThrow();
            assertThat(onset.lasting()).as("seed %d", seed).isTrue();
            assertThat(onset.second()).as("seed %d", seed).isBetween(start, start + 1);
        }
    }

    @Test
    void failuresThatStoppedLongAgoAreNoOnset() {
        ModelStats stats = newStats();
        IntStream.range(0, 60).forEach(second -> run(stats, 20, () -> second == 20 || second == 21, () -> MILLI));

        assertThat(find(stats)).isEmpty();
    }

    @Test
    void requestsThatEndDuringTheScanThatFindsThemCountOnce() {
        ModelStats stats = newStats();
        RegressionTracker tracker = new RegressionTracker(null, unused -> List.of(), clock);
        run(stats, 30, () -> true, () -> MILLI);
        for (int duringScan : new int[] {5, 0}) {
            Map<ModelStats, Activity> active = new HashMap<>();
            budget.drainActivity(active::put);
            run(stats, duringScan, () -> true, () -> MILLI);
            tracker.update(active, budget.currentSecond());
        }

        assertThat(tracker.ongoing()).singleElement().returns(35L, regression -> regression.harm.affected());
    }

    @Test
    void aFewBadSecondsInThePastHideNoSlowness() {
        ModelStats stats = newStats();
        Random random = new Random(0);
        IntStream.range(0, 20)
                .forEach(second -> run(stats, 20, () -> false, () -> random.nextInt(5) == 0 ? 30 * MILLI : MILLI));
        IntStream.range(0, 6).forEach(second -> run(stats, 20, () -> false, () -> 20 * MILLI));

        assertThat(find(stats).filter(Onset::lasting).map(Onset::second)).contains(20);
    }

    private ModelStats newStats() {
        return new ModelStats(budget, HistoryKey.ofModel("m"));
    }

    private Optional<Onset> find(ModelStats stats) {
        return Onset.find(new Onset.History(
                stats.spans(), Objective.NONE, Integer.MIN_VALUE, OptionalInt.empty(), budget.currentSecond()));
    }

    /** Records one second's requests. */
    private void run(ModelStats stats, int requests, BooleanSupplier fails, LongSupplier nanos) {
        for (int i = 0; i < requests; i++) {
            long took = nanos.getAsLong();
            Timeline timeline = new Timeline(clock.nanoTime() - took);
            timeline.enter(Stage.COMPUTE, clock.nanoTime() - took);
            timeline.advanceTo(clock.nanoTime());
            stats.add(
                    new EndedRequest(
                            fails.getAsBoolean() ? Outcome.RUNTIME_ERROR : Outcome.OK, timeline, "", "", 0, 0, null),
                    "1");
        }
        clock.advance(Duration.ofSeconds(1));
    }
}
