package dev.glasshive.core.observe.metrics.dialect;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EnumHistogram;
import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Instruments;
import dev.glasshive.metrics.Scope;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.stream.Stream;

/** Exports metrics under other servers' names, for their dashboards. Values for a dialect that is off are dropped. */
public final class Dialects {
    static final String HIDDEN = "dialect_";

    /** ModelMesh counts a wait for a load as a cache miss only if it is longer than this. */
    private static final long LEAST_MISS_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final List<DialectFamily> rows;
    private final Map<DialectInstrument, Recorder> recorders = new EnumMap<>(DialectInstrument.class);
    private final Map<DialectInstrument, Gauge> gauges = new EnumMap<>(DialectInstrument.class);

    private interface Recorder {
        void record(Scope scope, GrpcCode code, double value);
    }

    /** Declares the cells of these dialects, and takes room in the budget for their views. */
    public Dialects(List<String> names, Function<LabelScope, Instruments> places) {
        rows = names.stream().flatMap(name -> DialectTables.of(name).stream()).toList();
        for (DialectFamily row : rows) {
            Instruments place = places.apply(row.place());
            if (row.source() instanceof DialectFamily.Cells cells) {
                recorders.put(cells.measure(), declare(row, cells, place));
            } else {
                place.reserve(row.shape() == DialectFamily.Shape.SUMMARY ? 2 : 1);
            }
        }
    }

    /** Whether a family of the registry only holds a dialect's cells, and is not to be exported as it is. */
    public static boolean isHidden(String family) {
        return family.startsWith(HIDDEN);
    }

    /** The server's own families from which these dialects are made. */
    public static List<String> sources(List<String> names) {
        return names.stream()
                .flatMap(name -> DialectTables.of(name).stream())
                .flatMap(row -> row.source().families().stream())
                .toList();
    }

    public Stream<String> familyNames() {
        return rows.stream().map(DialectFamily::name);
    }

    public boolean wants(DialectInstrument measure) {
        return recorders.containsKey(measure);
    }

    /** Observes a value, or adds it to a counter or a gauge. */
    public void record(DialectInstrument measure, Scope scope, double value) {
        Recorder recorder = recorders.get(measure);
        if (recorder != null) {
            recorder.record(scope, GrpcCode.OK, value);
        }
    }

    public void watch(DialectInstrument measure, Scope scope, DoubleSupplier level) {
        Optional.ofNullable(gauges.get(measure)).ifPresent(gauge -> gauge.watch(scope, level));
    }

    public void requestEnded(Scope scope, CompletedRequest request) {
        Recorder whole = recorders.get(DialectInstrument.REQUEST_SECONDS);
        if (whole == null) {
            return;
        }
        Timeline timeline = request.timeline();
        whole.record(scope, GrpcCode.of(request.outcome()), timeline.totalNanos() / 1e9);
        if (timeline.nanosIn(Stage.LOAD_WAIT) > LEAST_MISS_NANOS) {
            record(DialectInstrument.CACHE_MISS_SECONDS, scope, timeline.nanosIn(Stage.LOAD_WAIT) / 1e9);
        }
        if (timeline.hasEntered(Stage.BATCH_QUEUE)) {
            record(
                    DialectInstrument.QUEUE_SECONDS,
                    scope,
                    (timeline.nanosIn(Stage.BATCH_QUEUE) + timeline.nanosIn(Stage.WORKER_QUEUE)) / 1e9);
        }
        if (request.outcome() == Outcome.OK) {
            record(
                    DialectInstrument.COMPUTE_SECONDS,
                    scope,
                    (timeline.nanosIn(Stage.COMPUTE) + timeline.nanosIn(Stage.TRANSPORT)) / 1e9);
            record(DialectInstrument.REQUEST_BYTES, scope, (double) request.requestBytes());
            record(DialectInstrument.REPLY_BYTES, scope, (double) request.replyBytes());
        }
    }

    /** The dialects' families, from a snapshot of the registry. */
    public List<MetricSnapshot> translate(List<Family> snapshot) {
        return rows.isEmpty() ? List.of() : new Translation(snapshot).of(rows);
    }

    private Recorder declare(DialectFamily row, DialectFamily.Cells cells, Instruments place) {
        String name = cells.measure().family();
        if (row.shape() == DialectFamily.Shape.COUNTER) {
            Counter counter = place.counter(name + "_total", "");
            return (scope, code, value) -> counter.add(scope, (long) value);
        }
        if (row.shape() == DialectFamily.Shape.GAUGE) {
            Gauge gauge = place.gauge(name, "");
            gauges.put(cells.measure(), gauge);
            return (scope, code, value) -> gauge.add(scope, value);
        }
        Buckets buckets = Buckets.of(
                cells.bounds().stream().mapToDouble(Double::doubleValue).toArray());
        if (cells.measure() == DialectInstrument.REQUEST_SECONDS) {
            EnumHistogram<GrpcCode> byCode = place.enumHistogram(name, "", "code", GrpcCode.class, buckets);
            return (scope, code, value) -> byCode.observe(scope, code, value * row.scale());
        }
        Histogram histogram = place.histogram(name, "", buckets);
        return (scope, code, value) -> histogram.observe(scope, value * row.scale());
    }
}
