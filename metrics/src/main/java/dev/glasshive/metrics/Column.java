package dev.glasshive.metrics;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One instrument's cells in a row: a block for each constant of its enum, or one block. A block is a histogram's
 * buckets, if any, and then one value.
 */
final class Column {
    private static final System.Logger LOG = System.getLogger(Column.class.getName());

    final EntityKind kind;
    final Family.Type type;
    final int firstCell;
    final String name;
    private final List<Labels> variants;
    private final @Nullable Buckets buckets;
    private final @Nullable BucketIndex index;
    private final int bucketCount;
    private volatile boolean misused;

    Column(EntityKind kind, String name, Family.Type type, List<Labels> variants, @Nullable Buckets buckets) {
        this.kind = kind;
        this.name = name;
        this.type = type;
        this.firstCell = kind.schema.layout.width();
        this.variants = variants;
        this.buckets = buckets;
        this.index = buckets == null ? null : buckets.index;
        this.bucketCount = buckets == null ? 0 : buckets.count();
    }

    /**
     * The scope in which to record for {@code given}. A scope of another kind cannot be used, since its cells differ.
     */
    Scope target(@Nullable Scope given) {
        return given != null && given.kind == kind ? given : substitute();
    }

    /** Returns the bucket's cell, or -1 if the value is dropped. */
    int observe(Scope scope, int variant, double value) {
        if (index == null || !Double.isFinite(value)) {
            return -1;
        }
        int block = blockOf(variant);
        int bucket = block + index.find(value);
        target(scope).observe(bucket, block + bucketCount, value);
        return bucket;
    }

    /** For a histogram with one block. */
    void add(Scope scope, long[] counts, double sum) {
        if (counts.length != bucketCount) {
            logMisuse(counts.length + " counts for its " + bucketCount + " buckets, and drops them");
            return;
        }
        double[] row = kind.schema.layout.newRow();
        for (int i = 0; i < bucketCount; i++) {
            row[firstCell + i] = (double) Math.max(0, counts[i]);
        }
        row[valueCell(0)] = Double.isFinite(sum) ? sum : 0;
        target(scope).addAll(row);
    }

    /** The present value of one block in one scope. */
    double read(Scope scope, int variant) {
        double[] value = {0};
        target(scope).mergeInto(value, valueCell(variant), 1);
        return value[0];
    }

    /** Logs the first misuse of this instrument, since recording never throws. */
    void logMisuse(String mistake) {
        if (!misused) {
            misused = true;
            LOG.log(System.Logger.Level.ERROR, name + " was given " + mistake);
        }
    }

    /** Whether there is a constant to record under. */
    boolean accepts(@Nullable Enum<?> constant) {
        if (constant == null) {
            logMisuse("null for its constant, and drops that");
        }
        return constant != null;
    }

    Series series(Reading reading, int variant) {
        return new Series(reading, variants.get(variant), blockOf(variant), bucketCount);
    }

    List<Integer> allVariants() {
        return IntStream.range(0, variants.size()).boxed().toList();
    }

    ProcessReport.Block block() {
        String shape = type + " " + kind.schema.layout.cell(firstCell) + " " + bounds() + " "
                + variants.stream().map(Labels::values).toList();
        return new ProcessReport.Block(name, shape.hashCode(), firstCell, variants.size() * (bucketCount + 1));
    }

    List<Double> bounds() {
        return buckets == null ? List.of() : buckets.bounds();
    }

    /** A histogram has its buckets, a count and a sum. */
    int samplesPerSeries() {
        return buckets == null ? 1 : bucketCount + 2;
    }

    /** The cells that add up to one block's number of events. */
    Stream<Integer> eventCells(int variant) {
        return IntStream.range(blockOf(variant), blockOf(variant) + Math.max(1, bucketCount))
                .boxed();
    }

    int valueCell(int variant) {
        return blockOf(variant) + bucketCount;
    }

    private Scope substitute() {
        if (!kind.schema.labelNames.isEmpty()) {
            logMisuse("a scope that is not of its kind, and counts that under " + Names.OTHER);
        }
        return kind.remainder();
    }

    private int blockOf(int variant) {
        return firstCell + variant * (bucketCount + 1);
    }
}
