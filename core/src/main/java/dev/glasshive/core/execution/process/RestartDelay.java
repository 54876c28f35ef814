package dev.glasshive.core.execution.process;

import java.util.concurrent.TimeUnit;

/** How long to wait before replacing a worker: not at all the first time, and longer while they keep dying young. */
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
