package dev.glasshive.core.execution.process;

import java.util.concurrent.TimeUnit;

/**
 * The wait before a worker is replaced: none the first time, and longer while workers keep dying soon after starting.
 */
final class RestartDelay {
    private static final long FIRST_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long LONGEST_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long LONG_LIFE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private long next;

    long nanosAfter(long lifeNanos) {
        long delay = lifeNanos >= LONG_LIFE_NANOS ? 0 : next;
        next = Math.min(LONGEST_NANOS, Math.max(FIRST_NANOS, 2 * delay));
        return delay;
    }
}
