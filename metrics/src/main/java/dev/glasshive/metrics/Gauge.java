package dev.glasshive.metrics;

import java.util.function.DoubleSupplier;

/** A level that is set, or read from its owner at each snapshot. */
public final class Gauge {
    private final Column column;

    Gauge(Column column) {
        this.column = column;
    }

    /** Replaces what has been set or added in this scope. Watched values are added to it. */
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
        // The remainder is never closed, so it would keep the sources of entities past the limit for ever.
        boolean pastLimit = target == column.kind.remainder() && !column.kind.schema.labelNames.isEmpty();
        return pastLimit ? () -> {} : target.attach(new Source(value));
    }

    /** Names an entity first while what is watched in its scope reads more than this. */
    void nameFirstAbove(double limit) {
        column.kind.addThreshold(thresholds -> thresholds.levels.add(new Thresholds.Level(this, limit)));
    }

    /** Reads this gauge's sources in the scope. Call this outside the ledger lock. */
    double watchedIn(Scope scope) {
        double level = 0;
        for (Source source : scope.sources()) {
            if (source.gauge() == this) {
                level = source.mergedWith(level);
            }
        }
        return level;
    }

    final class Source {
        private final DoubleSupplier value;

        private Source(DoubleSupplier value) {
            this.value = value;
        }

        void readInto(double[] row) {
            row[column.firstCell] = mergedWith(row[column.firstCell]);
        }

        private Gauge gauge() {
            return Gauge.this;
        }

        private double mergedWith(double level) {
            try {
                return column.kind.schema.layout.merge(
                        column.firstCell, level, Double.doubleToRawLongBits(value.getAsDouble()));
            } catch (RuntimeException e) {
                // One faulty source must not cost the operator every other figure.
                column.logMisuse("a source that throws " + e);
                return Double.NaN;
            }
        }
    }
}
