package dev.glasshive.common;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.metrics.Clock;

/**
 * A token bucket that holds one second's worth of requests, or one request if that is more. It starts full. The rate
 * comes with each call, so that a changed setting applies at once and does not fill the bucket. Thread-safe; under its
 * lock only the clock is read.
 */
public final class RateLimiter {
    private static final double NANOS_IN_A_SECOND = 1e9;

    /** Without this allowance, rounding could refuse a request that comes exactly on time. */
    private static final double ROUNDING = 1e-9;

    private final Clock clock;

    @GuardedBy("this")
    private double tokens = Double.POSITIVE_INFINITY;

    @GuardedBy("this")
    private long refilledNanos;

    public RateLimiter(Clock clock) {
        this.clock = clock;
        this.refilledNanos = clock.nanoTime();
    }

    /** Takes a token and returns 0, or takes nothing and returns the nanoseconds until there is one. */
    public synchronized long tryAcquire(double perSecond) {
        long wait = nanosUntilFree(perSecond);
        if (wait == 0) {
            tokens--;
        }
        return wait;
    }

    /** As {@link #tryAcquire}, but never takes the token. */
    public synchronized long nanosUntilFree(double perSecond) {
        long now = clock.nanoTime();
        double earned = (double) (now - refilledNanos) / NANOS_IN_A_SECOND * perSecond;
        tokens = Math.min(Math.max(1, perSecond), tokens + earned);
        refilledNanos = now;
        double missing = 1 - ROUNDING - tokens;
        return missing <= 0 ? 0 : (long) Math.ceil((missing + ROUNDING / 2) / perSecond * NANOS_IN_A_SECOND);
    }
}
