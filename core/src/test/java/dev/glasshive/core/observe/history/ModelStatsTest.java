package dev.glasshive.core.observe.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModelStatsTest {
    private static final long SECOND = 1_000_000_000;

    private long now = Long.MAX_VALUE - SECOND;
    private final HistoryBudget budget = new HistoryBudget(new Clock() {
        @Override
        public long nanoTime() {
            return now;
        }

        @Override
        public long epochMillis() {
            return 0;
        }
    });
    private final ModelStats model = new ModelStats(budget, HistoryKey.ofModel("m"));

    @ParameterizedTest
    @CsvSource({"1, 0", "2, 0", "3, 100000", "4, 100000"})
    void overAnHourCountsAreExactAndQuantilesWithinTheStatedError(int seed, int otherModels) {
        budget.addActiveModels(otherModels);
        Random random = new Random(seed);
        List<Long> latencies = new ArrayList<>();
        double computed = 0;
        while (budget.currentSecond() < 3500) {
            now += random.nextInt(10) == 0 ? random.nextInt(3) * SECOND : 0;
            long nanos = 17_000 + (long) Math.min(200e9, Math.exp(14 + seed * random.nextGaussian()));
            add(nanos, latencies.size() % 7 == 0 ? Outcome.INVALID : Outcome.OK, null);
            latencies.add(nanos);
            computed += nanos / 1e9;
        }

        WindowStats stats = since(Duration.ofHours(1));
        assertThat(stats.requests()).isEqualTo(latencies.size());
        assertThat(stats.errors()).isEqualTo((latencies.size() + 6) / 7);
        assertThat(stats.secondsIn(Stage.COMPUTE)).isCloseTo(computed, Percentage.withPercentage(0.1));
        Collections.sort(latencies);
        for (double share : List.of(0.01, 0.5, 0.9, 0.99, 1.0)) {
            assertThat(stats.quantileSeconds(share))
                    .isCloseTo(
                            latencies.get((int) Math.ceil(share * latencies.size()) - 1) / 1e9,
                            Percentage.withPercentage(5.9));
        }
    }

    @Test
    void aWindowLosesNothingAndReachesBackAnEighthFurtherAtMost() {
        for (int second = 0; second < 4500; second++) {
            now += SECOND;
            add(1_000_000, Outcome.OK, null);
            if (second % 97 == 0) {
                for (int window : List.of(1, 10, 60, 300, 3000)) {
                    assertThat(since(Duration.ofSeconds(window)).requests())
                            .isBetween(Math.min(second + 1L, window), window + 2L + window / 8);
                }
            }
        }
    }

    @Test
    void aSecondMayHaveMoreRequestsThanItsCharCountersHold() {
        for (int i = 0; i < 200_000; i++) {
            add(1_000_000, Outcome.OK, null);
        }
        now += SECOND;
        model.compact();

        assertThat(since(Duration.ofMinutes(1)).requests()).isEqualTo(200_000);
    }

    @Test
    void anIdleModelKeepsOnlyItsTotalsAfterAnHour() {
        assertThat(model.addTo(new WindowStats(), 0)).isFalse();
        add(1_000_000, Outcome.OK, null);

        now += 3601 * SECOND;
        model.compact();

        assertThat(model.addTo(new WindowStats(), 0)).isFalse();
        assertThat(model.requests(Outcome.OK)).isOne();
    }

    @Test
    void theSlowestAndEachKindOfFailureAreKept() {
        add(1, Outcome.RUNTIME_ERROR, "rare");
        for (int i = 1; i <= 20; i++) {
            add(i % 10 * SECOND + i, Outcome.OK, "ok" + i);
            add(1, Outcome.INVALID, "bad" + i);
        }

        ModelStats.Snapshot snapshot = model.snapshot(0);
        assertThat(snapshot.slow()).map(slow -> Math.round(slow.seconds())).containsExactly(9L, 9L, 8L);
        assertThat(snapshot.failed()).map(RequestSamples.Failed::id).containsExactly("rare", "bad19", "bad20");
    }

    private WindowStats since(Duration window) {
        return model.snapshot(budget.windowStart(window)).now();
    }

    private void add(long nanos, Outcome outcome, String id) {
        Timeline timeline = new Timeline(now - nanos);
        timeline.enter(Stage.COMPUTE, now - nanos);
        timeline.advanceTo(now);
        model.add(new EndedRequest(outcome, timeline, id, "", 0, 0, null), "1");
    }
}
