package dev.glasshive.metrics;

import static dev.glasshive.metrics.Snapshots.family;
import static dev.glasshive.metrics.Snapshots.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class InstrumentsTest {
    enum Result {
        UNKNOWN,
        OK,
        TIMED_OUT
    }

    private final ManualClock clock = new ManualClock();
    private final Registry registry =
            Registry.builder().clock(clock).withoutThread().build();
    private final EntityKind tenants = registry.kind("tenant");

    @Test
    void anOpenScopeShowsZeroBeforeItIsUsed() {
        tenants.counter("calls_total", "Calls.");
        tenants.open("a");
        assertThat(values(registry, "calls_total")).isEqualTo(Map.of("a", 0.0));
    }

    @Test
    void countersOnlyRise() {
        Counter calls = tenants.counter("calls_total", "Calls.");
        Scope scope = tenants.open("a");
        calls.add(scope, 5);
        calls.add(scope, -3);
        assertThat(calls.value(scope)).isEqualTo(5);
        calls.add(scope, Long.MAX_VALUE);
        calls.increment(scope);
        assertThat(calls.value(scope)).isEqualTo(1L << 62);
    }

    @Test
    void anEnumCounterCanSkipConstantsAndStillTotalThem() {
        EnumCounter<Result> calls = tenants.enumCounter(
                        "calls_total", "Calls.", "result", Result.class, EnumSet.of(Result.OK, Result.TIMED_OUT))
                .withTotal("all_calls_total", "Calls.");
        calls.increment(tenants.open("a"), Result.TIMED_OUT);
        calls.increment(tenants.unattributed(), Result.UNKNOWN);
        assertThat(values(registry, "calls_total")).isEqualTo(Map.of("a/ok", 0.0, "a/timed_out", 1.0));
        assertThat(values(registry, "all_calls_total")).isEqualTo(Map.of("unknown", 1.0, "ok", 0.0, "timed_out", 1.0));
    }

    @Test
    void aValueOnABoundBelongsToThatBucket() {
        Histogram latency = tenants.histogram("latency_seconds", "Latency.", Buckets.seconds());
        Scope scope = tenants.open("a");
        latency.observeNanos(scope, 50_000);
        latency.observeNanos(scope, 50_001);
        latency.observe(scope, 61);
        latency.observe(scope, Double.NaN);
        latency.observe(scope, Double.POSITIVE_INFINITY);
        Family family = family(registry.snapshot(), "latency_seconds");
        Series series = family.series().get(0);
        assertThat(List.of(
                        series.bucket(0),
                        series.bucket(1),
                        series.bucket(family.bounds().size())))
                .containsOnly(1L);
        assertThat(series.count()).isEqualTo(3);
        assertThat(series.value()).isCloseTo(61.000100001, within(1e-12));
    }

    @Test
    void aHistogramTakesCountsMadeElsewhere() {
        Histogram scores = tenants.histogram("score", "Scores.", Buckets.of(1, 2));
        Scope scope = tenants.open("a");
        scores.observe(scope, 1);
        scores.add(scope, new long[] {2, 0, 1}, -4);
        scores.add(scope, new long[] {-1, 5, 0}, Double.NaN);
        scores.add(scope, new long[] {9, 9}, 9);
        Series series = family(registry.snapshot(), "score").series().get(0);
        assertThat(List.of(series.bucket(0), series.bucket(1), series.bucket(2)))
                .containsExactly(3L, 5L, 1L);
        assertThat(series.value()).isEqualTo(-3);
    }

    @Test
    void summedTimePassesWhatALongHoldsInNanoseconds() {
        EnumTimer<Result> time = tenants.enumTimer("time_seconds_total", "Time.", "result", Result.class);
        Scope scope = tenants.open("a");
        for (int i = 0; i < 4; i++) {
            time.addNanos(scope, Result.OK, Long.MAX_VALUE);
        }
        assertThat(values(registry, "time_seconds_total")).containsEntry("a/ok", 4 * (Long.MAX_VALUE / 1e9));
    }

    @Test
    void aGaugeAddsItsLevelAndItsSources() {
        Gauge level = tenants.gauge("level", "Level.");
        Scope scope = tenants.open("a");
        level.set(scope, -0.0);
        level.add(scope, 2);
        Watch watch = level.watch(scope, () -> 40);
        assertThat(values(registry, "level")).containsEntry("a", 42.0);
        watch.close();
        assertThat(values(registry, "level")).containsEntry("a", 2.0);
    }

    @Test
    void aFaultySourceSpoilsOnlyItsOwnSeries() {
        Gauge level = tenants.gauge("level", "Level.");
        level.watch(tenants.open("a"), () -> Integer.parseInt("broken"));
        level.set(tenants.open("b"), 1);
        assertThat(values(registry, "level")).isEqualTo(Map.of("a", Double.NaN, "b", 1.0));
    }

    @Test
    void aTimestampHasNoSeriesUntilItIsSet() {
        Timestamp failure = tenants.timestamp("failure_timestamp_seconds", "Failure.");
        tenants.open("a");
        failure.setToNow(tenants.open("b"));
        assertThat(values(registry, "failure_timestamp_seconds")).isEqualTo(Map.of("b", 1000.0));
    }

    @Test
    void aStuckQueueShowsItsDepthAndAGrowingWait() {
        QueueMeter meter = tenants.queueMeter("jobs", "jobs");
        Scope scope = tenants.open("a");
        meter.watch(scope, queue(3, 0));
        meter.watch(scope, queue(1, 1_000_000_000));
        clock.advance(Duration.ofSeconds(5));
        assertThat(values(registry, "jobs_depth")).containsEntry("a", 4.0);
        assertThat(values(registry, "jobs_oldest_seconds")).containsEntry("a", 5.0);
        clock.advance(Duration.ofSeconds(2));
        assertThat(values(registry, "jobs_oldest_seconds")).containsEntry("a", 7.0);
    }

    @Test
    void queueDelaysCanGoToOneHistogramForAllEntities() {
        Histogram delay = registry.kind().histogram("delay_seconds", "Delay.", Buckets.seconds());
        QueueMeter meter = tenants.queueMeter("jobs", "jobs", delay);
        meter.arrived(tenants.open("a"), 3);
        meter.left(tenants.open("a"), 1_000_000_000);
        meter.left(tenants.open("b"), 2_000_000_000);
        assertThat(values(registry, "jobs_length")).isEqualTo(Map.of("a", 3.0, "b", 0.0));
        assertThat(values(registry, "delay_seconds")).isEqualTo(Map.of("", 3.0));
    }

    @Test
    void aScopeOfAnotherKindIsLeftAloneAndItsEventsAreKept() {
        Counter calls = tenants.counter("calls_total", "Calls.");
        EntityKind peers = registry.kind("peer");
        peers.counter("sends_total", "Sends.");
        calls.increment(peers.open("p"));
        assertThat(values(registry, "sends_total")).isEqualTo(Map.of("p", 0.0));
        assertThat(values(registry, "calls_total")).isEqualTo(Map.of("__other__", 1.0));
    }

    @Test
    void mistakesInDeclarationsFailAtOnce() {
        tenants.histogram("size", "Size.", Buckets.of(1));
        assertThatThrownBy(() -> registry.kind().gauge("size_count", "")).hasMessageContaining("conflicts");
        assertThatThrownBy(() -> tenants.counter("size_total", "")).hasMessageContaining("conflicts");
        assertThatThrownBy(() -> tenants.gauge("size_created", "")).hasMessageContaining("conflicts");
        assertThatThrownBy(() -> tenants.counter("a_total_total", "")).hasMessageContaining("one _total");
        assertThatThrownBy(() -> tenants.counter("calls", "")).hasMessageContaining("_total");
        assertThatThrownBy(() -> tenants.gauge("a-b", "")).hasMessageContaining("not a metric name");
        assertThatThrownBy(() -> registry.kind("le")).hasMessageContaining("reserved");
        assertThatThrownBy(() -> tenants.enumCounter("a_total", "", "tenant", Result.class))
                .hasMessageContaining("twice");
        assertThatThrownBy(() -> Buckets.of(2, 1)).hasMessageContaining("rise");
        assertThatThrownBy(() -> tenants.open("a", "b")).hasMessageContaining("[tenant]");
        tenants.open("a");
        assertThatThrownBy(() -> tenants.gauge("late", "")).hasMessageContaining("too late");
    }

    private static QueueMeter.Probe queue(int depth, long oldestArrival) {
        return new QueueMeter.Probe() {
            @Override
            public int depth() {
                return depth;
            }

            @Override
            public OptionalLong oldestArrivalNanos() {
                return OptionalLong.of(oldestArrival);
            }
        };
    }
}
