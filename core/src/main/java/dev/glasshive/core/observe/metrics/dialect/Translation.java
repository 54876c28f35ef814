package dev.glasshive.core.observe.metrics.dialect;

import static java.util.Objects.requireNonNull;

import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Labels;
import dev.glasshive.metrics.Series;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Exemplars;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.MetricMetadata;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.Quantiles;
import io.prometheus.metrics.model.snapshots.SummarySnapshot;
import io.prometheus.metrics.model.snapshots.SummarySnapshot.SummaryDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot.UnknownDataPointSnapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Builds the dialects' families from one snapshot. */
final class Translation {
    private static final String TOTAL = "_total";
    private static final String HELP = "Added by --metrics-dialect.";

    private final Map<String, Family> families;

    /** One of our series, under the other server's labels. */
    private record Point(Map<String, String> theirs, double value, Series series) {
        io.prometheus.metrics.model.snapshots.Labels labels() {
            var labels = io.prometheus.metrics.model.snapshots.Labels.builder();
            theirs.forEach((name, text) -> {
                if (!text.isEmpty()) {
                    labels.label(name, text);
                }
            });
            return labels.build();
        }
    }

    Translation(List<Family> snapshot) {
        families = snapshot.stream().collect(Collectors.toMap(Family::name, family -> family));
    }

    List<MetricSnapshot> of(List<DialectFamily> rows) {
        List<MetricSnapshot> translated = new ArrayList<>();
        Map<String, List<DialectFamily>> byName = rows.stream().collect(Collectors.groupingBy(DialectFamily::name));
        for (List<DialectFamily> parts : byName.values()) {
            List<Point> points =
                    parts.stream().flatMap(row -> pointsOf(row).stream()).toList();
            if (!points.isEmpty()) {
                translated.add(snapshotOf(parts.get(0), points.stream()));
            }
        }
        return translated;
    }

    private List<Point> pointsOf(DialectFamily row) {
        List<Point> points = new ArrayList<>();
        if (row.source() instanceof DialectFamily.Cells cells) {
            String suffix = row.shape() == DialectFamily.Shape.COUNTER ? TOTAL : "";
            for (Series series : seriesOf(cells.measure().family() + suffix)) {
                DialectFamily part = cells.measure() == DialectInstrument.REQUEST_SECONDS
                        ? row.with("code", series.ownLabels().get("code").toUpperCase(Locale.ROOT))
                        : row;
                // A dialect's own cells are recorded in the family's unit, so they are not scaled.
                add(points, part, series, series.value());
            }
        } else if (row.source() instanceof DialectFamily.Count count) {
            seriesOf(count.family()).forEach(series -> add(points, row, series, (double) series.count()));
        } else if (row.source() instanceof DialectFamily.Ratio ratio) {
            double whole = seriesOf(ratio.whole()).get(0).value();
            for (Series series : seriesOf(ratio.family())) {
                add(points, row, series, Math.rint(series.value() / whole * row.scale()));
            }
        } else if (row.source() instanceof DialectFamily.View view) {
            Map<Labels, List<Series>> byEntity = seriesOf(view.family()).stream()
                    .filter(series ->
                            view.parts().containsAll(series.ownLabels().values()))
                    .collect(Collectors.groupingBy(Series::entityLabels));
            for (List<Series> parts : byEntity.values()) {
                // Plain addition, since a compensated sum could fall while its parts rise.
                double sum = parts.stream().mapToDouble(Series::value).reduce(0, Double::sum);
                add(points, row, parts.get(0), sum * row.scale());
            }
        }
        return points;
    }

    private List<Series> seriesOf(String family) {
        return requireNonNull(families.get(family), family).series();
    }

    private static void add(List<Point> points, DialectFamily row, Series series, double value) {
        Labels entity = series.entityLabels();
        Map<String, String> ours = entity.names().stream().collect(Collectors.toMap(name -> name, entity::get));
        row.relabel().apply(ours).ifPresent(theirs -> points.add(new Point(theirs, value, series)));
    }

    private static MetricSnapshot snapshotOf(DialectFamily row, Stream<Point> points) {
        boolean suffixed =
                row.shape() == DialectFamily.Shape.COUNTER && row.name().endsWith(TOTAL);
        MetricMetadata metadata =
                new MetricMetadata(suffixed ? row.name().replaceFirst(TOTAL + "$", "") : row.name(), HELP);
        return switch (row.shape()) {
            // The client appends _total to a counter, so a counter whose name lacks that is exported untyped.
            case COUNTER ->
                suffixed
                        ? new CounterSnapshot(
                                metadata,
                                points.map(point -> new CounterDataPointSnapshot(point.value, point.labels(), null, 0))
                                        .toList())
                        : new UnknownSnapshot(
                                metadata,
                                points.map(point -> new UnknownDataPointSnapshot(point.value, point.labels(), null))
                                        .toList());
            case GAUGE ->
                new GaugeSnapshot(
                        metadata,
                        points.map(point -> new GaugeDataPointSnapshot(point.value, point.labels(), null))
                                .toList());
            case SUMMARY ->
                new SummarySnapshot(
                        metadata,
                        points.map(point -> new SummaryDataPointSnapshot(
                                        point.series.count(),
                                        point.value,
                                        Quantiles.EMPTY,
                                        point.labels(),
                                        Exemplars.EMPTY,
                                        0))
                                .toList());
            case HISTOGRAM ->
                new HistogramSnapshot(
                        metadata,
                        points.map(point -> distribution(point, ((DialectFamily.Cells) row.source()).bounds()))
                                .toList());
        };
    }

    private static HistogramDataPointSnapshot distribution(Point point, List<Double> bounds) {
        ClassicHistogramBuckets.Builder buckets = ClassicHistogramBuckets.builder();
        for (int i = 0; i <= bounds.size(); i++) {
            buckets.bucket(i < bounds.size() ? bounds.get(i) : Double.POSITIVE_INFINITY, point.series.bucket(i));
        }
        return new HistogramDataPointSnapshot(buckets.build(), point.value, point.labels(), Exemplars.EMPTY, 0);
    }
}
