package dev.glasshive.metrics;

import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;

/** The upper bounds of a histogram. A value belongs to the first bound that is not below it. */
public final class Buckets {
    private static final Buckets SECONDS = of(
            0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15,
            60);

    final BucketIndex index;
    private final double[] bounds;

    private Buckets(double[] bounds) {
        this.bounds = bounds;
        this.index = new BucketIndex(bounds);
    }

    /** Finite bounds in rising order; the infinite bucket is added. */
    public static Buckets of(double... bounds) {
        double[] copy = bounds.clone();
        for (int i = 0; i < copy.length; i++) {
            if (!Double.isFinite(copy[i]) || (i > 0 && copy[i] <= copy[i - 1])) {
                throw new IllegalArgumentException("bounds must be finite and rise: " + Arrays.toString(copy));
            }
        }
        return new Buckets(copy);
    }

    /** {@code count} bounds from {@code first}, each {@code factor} times the one before. */
    public static Buckets exponential(double first, double factor, int count) {
        return of(DoubleStream.iterate(first, bound -> bound * factor)
                .limit(count)
                .toArray());
    }

    /** Durations from 50 microseconds to a minute. */
    public static Buckets seconds() {
        return SECONDS;
    }

    /** The number of buckets, the infinite one included. */
    int count() {
        return bounds.length + 1;
    }

    List<Double> bounds() {
        return Arrays.stream(bounds).boxed().toList();
    }
}
