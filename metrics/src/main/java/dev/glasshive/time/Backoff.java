package dev.glasshive.time;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The wait before a load that keeps failing is tried again: 2 seconds, doubling up to 5 minutes. */
public record Backoff(int failures, long nanos, long endNanos) {
    /** {@code last} is null for a first failure. */
    public static Backoff after(@Nullable Backoff last, long now) {
        int failures = last == null ? 1 : last.failures + 1;
        long nanos = delayNanos(failures, Duration.ofSeconds(2), Duration.ofMinutes(5));
        return new Backoff(failures, nanos, now + nanos);
    }

    /** The same rule with other bounds: no wait before the first failure, then {@code first}, then twice as long each time. */
    public static long delayNanos(int failures, Duration first, Duration longest) {
        return failures == 0
                ? 0
                : (long) Math.min((double) longest.toNanos(), Math.scalb((double) first.toNanos(), failures - 1));
    }

    public boolean isOver(long now) {
        return now - endNanos >= 0;
    }
}
