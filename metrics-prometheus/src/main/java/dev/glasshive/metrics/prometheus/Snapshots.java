package dev.glasshive.metrics.prometheus;

import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Series;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Exemplar;
import io.prometheus.metrics.model.snapshots.Exemplars;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Converts our families to the Prometheus client's model. */
final class Snapshots {
    private Snapshots() {}

    static MetricSnapshots convert(List<Family> families, MetricSnapshots others) {
        return convert(families, Labels.EMPTY, others);
    }

    /** Each series gets the {@code common} labels, unless it has one of that name. */
    static MetricSnapshots convert(List<Family> families, Labels common, MetricSnapshots others) {
        Stream<MetricSnapshot> own =
                families.stream().filter(family -> !family.series().isEmpty()).map(family -> convert(family, common));
        return new MetricSnapshots(Stream.concat(own, others.stream()).toList());
    }

    /** The client, like OpenMetrics, names a counter's family without the suffix of its samples. */
    static String baseName(Family family) {
        return family.type() == Family.Type.COUNTER
                ? family.name().substring(0, family.name().length() - "_total".length())
                : family.name();
    }

    private static MetricSnapshot convert(Family family, Labels common) {
        MetricSnapshot.Builder<?> snapshot = switch (family.type()) {
            case COUNTER -> {
                CounterSnapshot.Builder counter = CounterSnapshot.builder();
                family.series()
                        .forEach(series -> counter.dataPoint(
                                new CounterDataPointSnapshot(series.value(), labels(series, common), null, 0)));
                yield counter;
            }
            case GAUGE -> {
                GaugeSnapshot.Builder gauge = GaugeSnapshot.builder();
                family.series()
                        .forEach(series -> gauge.dataPoint(
                                new GaugeDataPointSnapshot(series.value(), labels(series, common), null)));
                yield gauge;
            }
            case HISTOGRAM -> {
                double[] bounds = DoubleStream.concat(
                                family.bounds().stream().mapToDouble(Double::doubleValue),
                                DoubleStream.of(Double.POSITIVE_INFINITY))
                        .toArray();
                HistogramSnapshot.Builder histogram = HistogramSnapshot.builder();
                family.series().forEach(series -> histogram.dataPoint(distribution(series, bounds, common)));
                yield histogram;
            }
        };
        return snapshot.name(baseName(family)).help(family.help()).build();
    }

    private static HistogramDataPointSnapshot distribution(Series series, double[] bounds, Labels common) {
        long[] counts = new long[bounds.length];
        List<Exemplar> exemplars = new ArrayList<>(0);
        for (int i = 0; i < counts.length; i++) {
            counts[i] = series.bucket(i);
            dev.glasshive.metrics.Exemplar own = series.exemplar(i);
            if (own != null) {
                exemplars.add(new Exemplar(own.value(), Labels.of(own.label(), own.id()), own.epochMillis()));
            }
        }
        return new HistogramDataPointSnapshot(
                ClassicHistogramBuckets.of(bounds, counts),
                series.value(),
                labels(series, common),
                Exemplars.of(exemplars),
                0);
    }

    private static Labels labels(Series series, Labels common) {
        Labels.Builder labels = Labels.builder();
        for (dev.glasshive.metrics.Labels part : List.of(series.entityLabels(), series.ownLabels())) {
            for (int i = 0; i < part.names().size(); i++) {
                if (!part.values().get(i).isEmpty()) {
                    labels.label(part.names().get(i), part.values().get(i));
                }
            }
        }
        Labels own = labels.build();
        if (common.isEmpty()) {
            return own;
        }
        common.stream()
                .filter(label -> !own.contains(label.getName()))
                .forEach(label -> labels.label(label.getName(), label.getValue()));
        return labels.build();
    }
}
