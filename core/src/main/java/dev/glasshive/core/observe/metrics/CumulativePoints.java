package dev.glasshive.core.observe.metrics;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.metrics.Clock;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.DataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.prometheus.metrics.model.snapshots.SummarySnapshot;
import io.prometheus.metrics.model.snapshots.SummarySnapshot.SummaryDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Gives cumulative points the start time that OTLP needs, and that a scrape does not have. A series that is new, or has
 * fallen, has started since the last push. Thread-safe.
 */
final class CumulativePoints {
    private final Clock clock;

    @GuardedBy("this")
    private Map<Key, Seen> before = Map.of();

    @GuardedBy("this")
    private Map<Key, Seen> now = new HashMap<>();

    @GuardedBy("this")
    private long lastPushMillis;

    private record Key(String family, Labels labels) {}

    private record Seen(long startMillis, double value) {}

    CumulativePoints(Clock clock) {
        this.clock = clock;
        this.lastPushMillis = clock.epochMillis();
    }

    synchronized MetricSnapshots withStartTimes(Supplier<MetricSnapshots> families) {
        long began = clock.epochMillis();
        MetricSnapshots result = new MetricSnapshots(
                families.get().stream().map(this::withStartTimes).toList());
        before = now;
        now = new HashMap<>();
        lastPushMillis = began;
        return result;
    }

    private MetricSnapshot withStartTimes(MetricSnapshot family) {
        if (family instanceof CounterSnapshot counter) {
            return new CounterSnapshot(
                    family.getMetadata(),
                    counter.getDataPoints().stream()
                            .map(point -> new CounterDataPointSnapshot(
                                    point.getValue(),
                                    point.getLabels(),
                                    point.getExemplar(),
                                    startOf(family, point, point.getValue())))
                            .toList());
        } else if (family instanceof UnknownSnapshot untyped) {
            // These are the dialects' counters, which a scrape leaves untyped only because their names lack _total.
            return new CounterSnapshot(
                    family.getMetadata(),
                    untyped.getDataPoints().stream()
                            .map(point -> new CounterDataPointSnapshot(
                                    point.getValue(),
                                    point.getLabels(),
                                    null,
                                    startOf(family, point, point.getValue())))
                            .toList());
        } else if (family instanceof HistogramSnapshot histogram) {
            return new HistogramSnapshot(
                    family.getMetadata(),
                    histogram.getDataPoints().stream()
                            .map(point -> new HistogramDataPointSnapshot(
                                    point.getClassicBuckets(),
                                    point.getSum(),
                                    point.getLabels(),
                                    point.getExemplars(),
                                    startOf(family, point, (double) point.getCount())))
                            .toList());
        } else if (family instanceof SummarySnapshot summary) {
            return new SummarySnapshot(
                    family.getMetadata(),
                    summary.getDataPoints().stream()
                            .map(point -> new SummaryDataPointSnapshot(
                                    point.getCount(),
                                    point.getSum(),
                                    point.getQuantiles(),
                                    point.getLabels(),
                                    point.getExemplars(),
                                    startOf(family, point, (double) point.getCount())))
                            .toList());
        }
        return family;
    }

    private synchronized long startOf(MetricSnapshot family, DataPointSnapshot point, double value) {
        Key key = new Key(family.getMetadata().getName(), point.getLabels());
        Seen earlier = before.get(key);
        long start = earlier == null || value < earlier.value ? lastPushMillis : earlier.startMillis;
        now.put(key, new Seen(start, value));
        return start;
    }
}
