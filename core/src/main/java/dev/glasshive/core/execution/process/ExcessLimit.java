package dev.glasshive.core.execution.process;

import java.util.concurrent.TimeUnit;

/**
 * How much memory that no model explains a pool's worker may hold before it is replaced. An interpreter keeps much of
 * what it has freed, and only a new process gives that back. Thread-safe.
 */
final class ExcessLimit {
    private static final long LEAST_BYTES = 256 << 20;
    private static final long SHORT_LIFE_NANOS = TimeUnit.MINUTES.toNanos(10);

    private final long most;
    private volatile long bytes;

    /** At first the workers of a full pool may together hold a quarter of the budget. */
    ExcessLimit(long budgetBytes, int poolSize) {
        bytes = Math.max(LEAST_BYTES, budgetBytes / 4 / Math.max(1, poolSize));
        most = Math.max(bytes, budgetBytes);
    }

    /** A busy worker is allowed twice as much, since its runs would have to be repeated. */
    boolean isPassedBy(long excessBytes, boolean busy) {
        return excessBytes / (busy ? 2 : 1) > bytes;
    }

    /** An excess that comes soon may be large libraries, which each replacement would import again. */
    synchronized void replacedAfter(long lifeNanos) {
        if (lifeNanos < SHORT_LIFE_NANOS) {
            bytes = bytes > most / 2 ? most : 2 * bytes;
        }
    }
}
