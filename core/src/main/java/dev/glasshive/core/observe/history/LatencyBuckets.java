package dev.glasshive.core.observe.history;

/**
 * The buckets of the latency histogram: eight for each doubling, from 16 microseconds to 4.6 minutes. A bucket's value is
 * within 5.9% of every latency in it. Nodes exchange the buckets by index, so their bounds must not change.
 */
public final class LatencyBuckets {
    private static final int SUB_BITS = 3;
    private static final int LOWEST_POWER = 14;
    private static final int POWERS = 24;

    /** The first bucket takes every latency below the range, and the last also takes every latency above it. */
    public static final int COUNT = 1 + (POWERS << SUB_BITS);

    private LatencyBuckets() {}

    public static int indexOf(long nanos) {
        if (nanos < 1L << LOWEST_POWER) {
            return 0;
        }
        int power = 63 - Long.numberOfLeadingZeros(nanos);
        int sub = (int) (nanos >> (power - SUB_BITS)) & ((1 << SUB_BITS) - 1);
        return Math.min(COUNT - 1, 1 + ((power - LOWEST_POWER) << SUB_BITS) + sub);
    }

    public static double seconds(int index) {
        if (index == 0) {
            return lowestNanos(1) / 2e9;
        }
        double low = lowestNanos(index);
        double high = lowestNanos(index + 1);
        return 2 * low * high / (low + high) / 1e9;
    }

    private static double lowestNanos(int index) {
        int sub = (index - 1) & ((1 << SUB_BITS) - 1);
        return Math.scalb(1 + sub / (double) (1 << SUB_BITS), LOWEST_POWER + ((index - 1) >> SUB_BITS));
    }
}
