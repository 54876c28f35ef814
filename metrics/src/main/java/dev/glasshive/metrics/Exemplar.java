package dev.glasshive.metrics;

import org.jspecify.annotations.Nullable;

/** One observation that can be looked up elsewhere, such as in a trace. */
public final class Exemplar {
    /** OpenMetrics allows no more, and Prometheus fails a whole scrape over a longer exemplar. */
    private static final int MAX_CHARACTERS = 128;

    private final String label;
    private final String id;
    private final double value;
    private final long epochMillis;

    Exemplar(String label, String id, double value, long epochMillis) {
        this.label = label;
        this.id = id;
        this.value = value;
        this.epochMillis = epochMillis;
    }

    /** What the id is, such as {@code trace_id}. */
    public String label() {
        return label;
    }

    public String id() {
        return id;
    }

    /** What was observed. */
    public double value() {
        return value;
    }

    /** When it was observed. */
    public long epochMillis() {
        return epochMillis;
    }

    static boolean fits(@Nullable String label, @Nullable String id) {
        return label != null
                && id != null
                && !id.isEmpty()
                && label.length() + id.length() <= MAX_CHARACTERS
                && Names.isLabel(label)
                && Names.isWellFormed(id);
    }
}
