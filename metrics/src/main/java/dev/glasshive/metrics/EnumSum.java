package dev.glasshive.metrics;

import java.util.Set;

/** A sum of amounts that need not be whole, for each constant of an enum. */
public final class EnumSum<E extends Enum<E>> {
    private final Column column;

    EnumSum(Column column) {
        this.column = column;
    }

    /** An amount that is negative or not finite is dropped. */
    public void add(Scope scope, E constant, double amount) {
        if (amount > 0 && Double.isFinite(amount) && column.accepts(constant)) {
            column.target(scope).addSum(column.firstCell + constant.ordinal(), amount);
        }
    }

    /** The sum over these constants, for {@link EntityKind#nameFirst}. */
    public Quantity quantity(Set<E> constants) {
        return Quantity.of(column, Instruments.ordinals(constants));
    }
}
