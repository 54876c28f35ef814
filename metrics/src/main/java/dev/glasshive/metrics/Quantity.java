package dev.glasshive.metrics;

import java.util.List;

/** A rising number that each entity of a kind has, such as its failed calls. {@link EntityKind#nameFirst} compares two. */
public final class Quantity {
    final EntityKind kind;
    final Signal signal;

    Quantity(EntityKind kind, Signal signal) {
        this.kind = kind;
        this.signal = signal;
    }

    static Quantity of(Column column, List<Integer> variants) {
        return new Quantity(column.kind, Signal.ofEvents(column, variants));
    }
}
