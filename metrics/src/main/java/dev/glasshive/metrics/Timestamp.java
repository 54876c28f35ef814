package dev.glasshive.metrics;

/** A gauge of when something last happened. */
public final class Timestamp {
    private final Column column;

    Timestamp(Column column) {
        this.column = column;
    }

    /** Reads the time from the registry's clock. */
    public void setToNow(Scope scope) {
        column.target(scope).changeLevel(column.firstCell, column.kind.clock.epochMillis() / 1e3, false);
    }
}
