package dev.glasshive.metrics;

import java.util.function.DoubleSupplier;

/** A level that is set, or read from its owner at each snapshot. */
public final class Gauge {
    private final Column column;

    Gauge(Column column) {
        this.column = column;
    }

    /** Replaces what has been set or added in this scope. What is watched comes on top. */
    public void set(Scope scope, double value) {
        column.target(scope).changeLevel(column.firstCell, value, false);
    }

    /** Raises the level, or lowers it by a negative amount. */
    public void add(Scope scope, double amount) {
        column.target(scope).changeLevel(column.firstCell, amount, true);
    }

    /**
     * Adds {@code value}, as it is at each snapshot, to the level. It runs on the snapshot's thread and must be quick.
     * If it throws, the series shows NaN. An entity past its kind's limit is not watched.
     */
    public Watch watch(Scope scope, DoubleSupplier value) {
        Scope target = column.target(scope);
        // The remainder is never closed, so it would hold on to every source of an entity past the limit.
        boolean homeless = target == column.kind.remainder() && !column.kind.schema.labelNames.isEmpty();
        return homeless ? () -> {} : target.attach(new Source(value));
    }

    final class Source {
        private final DoubleSupplier value;

        private Source(DoubleSupplier value) {
            this.value = value;
        }

        void readInto(double[] row) {
            int cell = column.firstCell;
            try {
                row[cell] = column.kind.schema.layout.merge(
                        cell, row[cell], Double.doubleToRawLongBits(value.getAsDouble()));
            } catch (RuntimeException e) {
                // One faulty source must not cost the operator every other figure.
                row[cell] = Double.NaN;
                column.complain("a source that throws " + e);
            }
        }
    }
}
