package dev.glasshive.metrics;

import java.util.Set;

/** A count for each constant of an enum. */
public final class EnumCounter<E extends Enum<E>> {
    private final Column column;

    EnumCounter(Column column) {
        this.column = column;
    }

    /** Also exports each constant's sum over all entities, closed ones included, as a family that never falls. */
    public EnumCounter<E> withTotal(String name, String help) {
        column.kind.exportTotal(name, help, column);
        return this;
    }

    /** Ranks entities by their counts of these constants, such as the failures: the highest get series of their own. */
    public EnumCounter<E> ranking(Set<E> constants) {
        column.kind.rankBy(Signal.ofEvents(column, Instruments.ordinals(constants)));
        return this;
    }

    /** The count of these constants together, for {@link EntityKind#nameFirst}. */
    public Quantity quantity(Set<E> constants) {
        return Quantity.of(column, Instruments.ordinals(constants));
    }

    /** Adds 1 to the constant's count. */
    public void increment(Scope scope, E constant) {
        if (column.accepts(constant)) {
            column.target(scope).increment(column.firstCell + constant.ordinal());
        }
    }

    /** The count in an open scope, exact whether or not the entity is named. */
    public long value(Scope scope, E constant) {
        return (long) column.read(scope, constant.ordinal());
    }
}
