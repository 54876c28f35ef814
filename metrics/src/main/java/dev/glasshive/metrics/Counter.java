package dev.glasshive.metrics;

/** A count that only rises. */
public final class Counter {
    final Column column;

    // These repeat the column's fields, since one more load is measurable in a call of a few nanoseconds.
    private final EntityKind kind;
    private final int cell;

    Counter(Column column) {
        this.column = column;
        this.kind = column.kind;
        this.cell = column.firstCell;
    }

    /** Also exports the sum over all entities, closed ones included, as a family that never falls. */
    public Counter withTotal(String name, String help) {
        column.kind.exportTotal(name, help, column);
        return this;
    }

    /** Ranks entities by this counter: those in which it rises most get series of their own. */
    public Counter ranking() {
        column.kind.rankBy(Signal.ofEvents(column, column.allVariants()));
        return this;
    }

    /** The count, for {@link EntityKind#nameFirst}. */
    public Quantity quantity() {
        return Quantity.of(column, column.allVariants());
    }

    /** Adds 1. */
    public void increment(Scope scope) {
        (scope != null && scope.kind == kind ? scope : column.target(scope)).increment(cell);
    }

    /** A negative amount is dropped. */
    public void add(Scope scope, long amount) {
        if (amount > 0) {
            column.target(scope).addCount(column.firstCell, amount);
        }
    }

    /** The count in an open scope, exact whether or not the entity is named. */
    public long value(Scope scope) {
        return (long) column.read(scope, 0);
    }
}
