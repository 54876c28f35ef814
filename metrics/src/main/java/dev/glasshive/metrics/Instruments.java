package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import dev.glasshive.metrics.CellLayout.Cell;
import dev.glasshive.metrics.Export.Rows;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Declares what each entity of a kind has. Declare everything first: the first scope to open fixes it. A name that is
 * illegal or taken throws {@link IllegalArgumentException}.
 */
public abstract class Instruments {
    private static final List<Labels> ONE_VARIANT = List.of(Labels.NONE);

    private final int omittedLabel;

    Instruments(int omittedLabel) {
        this.omittedLabel = omittedLabel;
    }

    abstract EntityKind kind();

    /** A count that only rises. Its name ends in {@code _total}. */
    public final Counter counter(String name, String help) {
        return new Counter(declare(name, help, Family.Type.COUNTER, Cell.COUNT, Rows.EACH_LABEL_SET));
    }

    /** A count for each constant of an enum, at 0 from the start, under its lower-case name in {@code label}. */
    public final <E extends Enum<E>> EnumCounter<E> enumCounter(String name, String help, String label, Class<E> type) {
        return enumCounter(name, help, label, type, EnumSet.allOf(type));
    }

    /** As {@link #enumCounter(String, String, String, Class)}, with series for the {@code shown} constants alone. */
    public final <E extends Enum<E>> EnumCounter<E> enumCounter(
            String name, String help, String label, Class<E> type, Set<E> shown) {
        return new EnumCounter<>(kind().declare(() -> export(
                name,
                help,
                column(name, Family.Type.COUNTER, Cell.COUNT, variants(label, type), null),
                ordinals(shown),
                Rows.EACH_LABEL_SET)));
    }

    /** Summed seconds. It is a counter, so name it {@code ..._seconds_total}. */
    public final Timer timer(String name, String help) {
        return new Timer(declare(name, help, Family.Type.COUNTER, ONE_VARIANT, null));
    }

    /** Summed seconds for each constant of an enum. It is a counter, so name it {@code ..._seconds_total}. */
    public final <E extends Enum<E>> EnumTimer<E> enumTimer(String name, String help, String label, Class<E> type) {
        return new EnumTimer<>(declare(name, help, Family.Type.COUNTER, variants(label, type), null));
    }

    /** A sum for each constant of an enum. It is a counter, so its name ends in {@code _total}. */
    public final <E extends Enum<E>> EnumSum<E> enumSum(String name, String help, String label, Class<E> type) {
        return new EnumSum<>(declare(name, help, Family.Type.COUNTER, variants(label, type), null));
    }

    /** A level that rises and falls. Entities under the same labels add up. */
    public final Gauge gauge(String name, String help) {
        return new Gauge(declare(name, help, Family.Type.GAUGE, Cell.LEVEL, Rows.EACH_LABEL_SET));
    }

    /**
     * When something last happened, in seconds since the epoch. It names the entities to which that happened most
     * recently, whether or not the other families do; an entity has no series until then.
     */
    public final Timestamp timestamp(String name, String help) {
        return new Timestamp(declare(name, help, Family.Type.GAUGE, Cell.PEAK, Rows.MOST_RECENT));
    }

    /** A distribution. */
    public final Histogram histogram(String name, String help, Buckets buckets) {
        return new Histogram(declare(name, help, Family.Type.HISTOGRAM, ONE_VARIANT, requireNonNull(buckets)));
    }

    /** A distribution for each constant of an enum. */
    public final <E extends Enum<E>> EnumHistogram<E> enumHistogram(
            String name, String help, String label, Class<E> type, Buckets buckets) {
        return new EnumHistogram<>(
                declare(name, help, Family.Type.HISTOGRAM, variants(label, type), requireNonNull(buckets)));
    }

    /**
     * A queue's families: {@code prefix} followed by {@code _depth}, {@code _oldest_seconds}, {@code _length} and
     * {@code _delay_seconds}.
     *
     * @param items what waits in the queue, in the plural, for the help texts
     */
    public final QueueMeter queueMeter(String prefix, String items) {
        String help = "Time that " + items + " spent in the queue.";
        return queueMeter(prefix, items, histogram(prefix + "_delay_seconds", help, Buckets.seconds()));
    }

    /**
     * As {@link #queueMeter(String, String)}, with the delays going to {@code delay}: a histogram of this kind, or of
     * one without labels if delays are not wanted for each entity.
     */
    public final QueueMeter queueMeter(String prefix, String items, Histogram delay) {
        if (delay.column.kind != kind() && !delay.column.kind.schema.labelNames.isEmpty()) {
            throw new IllegalArgumentException(prefix + ": the delay histogram has another kind's labels");
        }
        Gauge depth = gauge(prefix + "_depth", "Number of " + items + " waiting now.");
        String oldestHelp = "Longest wait so far among the " + items + " waiting now.";
        Column oldest =
                declare(prefix + "_oldest_seconds", oldestHelp, Family.Type.GAUGE, Cell.PEAK, Rows.EACH_LABEL_SET);
        Histogram length = histogram(
                prefix + "_length", "Number of " + items + " that each arrival found waiting.", QueueMeter.LENGTHS);
        return new QueueMeter(depth, new Gauge(oldest), length, delay, kind().clock);
    }

    /**
     * An executor's families: a queue's under {@code prefix_queue}, and {@code prefix} followed by {@code _running},
     * {@code _run_seconds} and {@code _rejected_total}.
     */
    public final ExecutorMeter executorMeter(String prefix) {
        return new ExecutorMeter(
                queueMeter(prefix + "_queue", "tasks"),
                gauge(prefix + "_running", "Number of tasks running now."),
                histogram(prefix + "_run_seconds", "Time that tasks ran for.", Buckets.seconds()),
                counter(prefix + "_rejected_total", "Tasks that the executor refused."));
    }

    /** Takes room in the budget for samples that an exporter makes from a snapshot: so many for each label set. */
    public final void reserve(int samples) {
        if (samples < 1) {
            throw new IllegalArgumentException("the samples to reserve must be at least 1");
        }
        kind().reserve(new Schema.Reserve(samples, omittedLabel));
    }

    static List<Integer> ordinals(Set<? extends Enum<?>> constants) {
        return constants.stream().map(Enum::ordinal).sorted().toList();
    }

    private Column declare(String name, String help, Family.Type type, Cell value, Rows rows) {
        return kind().declare(() -> export(name, help, column(name, type, value, ONE_VARIANT, null), List.of(0), rows));
    }

    private Column declare(
            String name, String help, Family.Type type, List<Labels> variants, @Nullable Buckets buckets) {
        return kind().declare(() -> {
            Column column = column(name, type, Cell.SUM, variants, buckets);
            return export(name, help, column, column.allVariants(), Rows.EACH_LABEL_SET);
        });
    }

    private Column column(String name, Family.Type type, Cell value, List<Labels> variants, @Nullable Buckets buckets) {
        kind().checkNotFixed(name);
        Column column = new Column(kind(), name, type, variants, buckets);
        for (int i = 0; i < variants.size(); i++) {
            kind().schema.layout.add(Cell.COUNT, buckets == null ? 0 : buckets.count());
            kind().schema.layout.add(value, 1);
        }
        return column;
    }

    private Export export(String name, String help, Column column, List<Integer> variants, Rows rows) {
        return new Export(name, requireNonNull(help), column, variants, rows, omittedLabel);
    }

    private List<Labels> variants(String label, Class<? extends Enum<?>> type) {
        Names.checkLabels(Stream.concat(kind().schema.labelNames.stream(), Stream.of(label))
                .toList());
        List<Labels> variants = Arrays.stream(type.getEnumConstants())
                .map(constant ->
                        new Labels(List.of(label), List.of(constant.name().toLowerCase(Locale.ROOT))))
                .toList();
        if (Set.copyOf(variants).size() < variants.size()) {
            throw new IllegalArgumentException(type.getName() + " has constants that differ only in case");
        }
        return variants;
    }
}
