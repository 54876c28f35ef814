package dev.glasshive.metrics;

/** Summed time for each constant of an enum. */
public final class EnumTimer<E extends Enum<E>> {
    private final Column column;

    EnumTimer(Column column) {
        this.column = column;
    }

    /** A negative duration is dropped. */
    public void addNanos(Scope scope, E constant, long nanos) {
        if (nanos > 0 && column.accepts(constant)) {
            column.target(scope).addSum(column.firstCell + constant.ordinal(), Histogram.seconds(nanos));
        }
    }
}
