package dev.glasshive.metrics;

/** Summed seconds. */
public final class Timer {
    private final Column column;

    Timer(Column column) {
        this.column = column;
    }

    /** A negative duration is dropped. */
    public void addNanos(Scope scope, long nanos) {
        if (nanos > 0) {
            column.target(scope).addSum(column.firstCell, Histogram.seconds(nanos));
        }
    }
}
