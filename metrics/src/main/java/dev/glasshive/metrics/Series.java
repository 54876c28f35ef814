package dev.glasshive.metrics;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The numbers under one combination of labels, as they stood at a snapshot. */
public final class Series {
    private final Reading reading;
    private final Labels ownLabels;
    private final int firstCell;
    private final int buckets;

    Series(Reading reading, Labels ownLabels, int firstCell, int buckets) {
        this.reading = reading;
        this.ownLabels = ownLabels;
        this.firstCell = firstCell;
        this.buckets = buckets;
    }

    /** The entity's labels, or {@code __other__} for each in the remainder's series. A total has none. */
    public Labels entityLabels() {
        return reading.labels();
    }

    /** The label that an enum instrument adds, if any. */
    public Labels ownLabels() {
        return ownLabels;
    }

    /** A counter's or gauge's value, or the sum of a histogram's observations. */
    public double value() {
        return reading.cells()[firstCell + buckets];
    }

    /** The observations in this bucket alone. The index after the family's last bound is the infinite bucket. */
    public long bucket(int index) {
        return (long) reading.cells()[firstCell + Objects.checkIndex(index, buckets)];
    }

    /** The latest exemplar in this bucket, if it has one. */
    public @Nullable Exemplar exemplar(int index) {
        @Nullable Exemplar[] exemplars = reading.exemplars();
        return exemplars == null ? null : exemplars[firstCell + Objects.checkIndex(index, buckets)];
    }

    /** A histogram's observations. It is the sum of the buckets, so the two cannot disagree. */
    public long count() {
        long count = 0;
        for (int i = 0; i < buckets; i++) {
            count += bucket(i);
        }
        return count;
    }
}
