package dev.glasshive.scheduler;

import java.time.Duration;

/**
 * How often a model is used, from the times of its last two uses, as in LRU-2. It outlives the model's replicas, so a
 * model that returns soon after an eviction is known to be in steady use. Thread-safe.
 */
public final class UseHistory {
    /**
     * The interval of a model that has been used once, or never. A model that has been idle for longer than this is
     * therefore evicted before any new one, however busy it was.
     */
    public static final Duration LONGEST_INTERVAL = Duration.ofMinutes(5);

    /** Requests within this time of a use belong to that use, so that one caller's burst does not look like steady use. */
    private static final long BURST_NANOS = Duration.ofMillis(100).toNanos();

    private static final long LONGEST_NANOS = LONGEST_INTERVAL.toNanos();

    private volatile long useNanos;
    private volatile long intervalNanos = LONGEST_NANOS;

    public UseHistory(long now) {
        useNanos = now - LONGEST_NANOS;
    }

    /** Records a request. All but ten calls a second only read a field. */
    public void record(long now) {
        // Threads that race here write nearly the same values, so no lock is needed.
        long since = now - useNanos;
        if (since >= BURST_NANOS) {
            useNanos = now;
            intervalNanos = Math.min(since, LONGEST_NANOS);
        }
    }

    /** The time between the last two uses. */
    public long intervalNanos() {
        return intervalNanos;
    }

    /** The interval that a use at this time would have. */
    public Duration sinceLastUse(long now) {
        return Duration.ofNanos(Math.max(BURST_NANOS, Math.min(now - useNanos, LONGEST_NANOS)));
    }
}
