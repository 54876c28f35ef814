package dev.glasshive.metrics;

import org.jspecify.annotations.Nullable;

/** A distribution over fixed buckets. */
public final class Histogram {
    final Column column;

    Histogram(Column column) {
        this.column = column;
    }

    /** Also exports the sum over all entities, closed ones included, as a family that never falls. */
    public Histogram withTotal(String name, String help) {
        column.kind.exportTotal(name, help, column);
        return this;
    }

    /** Ranks entities by their number of observations: those with the most get series of their own. */
    public Histogram ranking() {
        column.kind.rankBy(Signal.ofEvents(column, column.allVariants()));
        return this;
    }

    /** Ranks entities by the sum of their observations. For durations, the slow ones get series of their own. */
    public Histogram rankingBySum() {
        column.kind.rankBy(Signal.ofSum(column));
        return this;
    }

    /**
     * The number of observations above one of the buckets' bounds, for {@link EntityKind#nameFirst}.
     *
     * @throws IllegalArgumentException if no bucket has that bound
     */
    public Quantity quantityAbove(double bound) {
        int bucket = column.bounds().indexOf(bound);
        if (bucket < 0) {
            throw new IllegalArgumentException(bound + " is not one of the bounds " + column.bounds());
        }
        return new Quantity(
                column.kind, new Signal(column.eventCells(0).skip(bucket + 1L).toList(), Signal.NO_SUM));
    }

    /** NaN and the infinities are dropped, since they would spoil every sum that they reach, for good. */
    public void observe(Scope scope, double value) {
        column.observe(scope, 0, value);
    }

    /**
     * Also keeps the observation as its bucket's exemplar, which allocates. It is not kept if the bucket has one from the
     * last 100 ms, if the id is null or empty, or if label and id together are longer than 128 characters.
     *
     * @param label what the id is, such as {@code trace_id}
     */
    public void observe(Scope scope, double value, String label, @Nullable String id) {
        int bucket = column.observe(scope, 0, value);
        if (bucket < 0 || id == null) {
            return;
        }
        long now = column.kind.clock.epochMillis();
        if (column.kind.exemplarsOf(column.target(scope)).isDue(bucket, now) && Exemplar.fits(label, id)) {
            column.kind.putExemplar(column.target(scope), bucket, new Exemplar(label, id, value, now));
        }
    }

    /**
     * Adds observations that were counted elsewhere, in the same buckets. A sum that is not finite is dropped.
     *
     * @param counts the observations in each bucket alone, the infinite one last. Another number of counts is logged
     *     once, and dropped.
     */
    public void add(Scope scope, long[] counts, double sum) {
        column.add(scope, counts, sum);
    }

    /** Observes a duration in seconds. The caller reads the clock, because that costs more than observing does. */
    public void observeNanos(Scope scope, long nanos) {
        observe(scope, seconds(nanos));
    }

    /** Multiplying by 1e-9 would push some durations that lie on a bound into the next bucket. */
    static double seconds(long nanos) {
        return nanos / 1e9;
    }
}
