package dev.glasshive.common;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The wait before something that keeps failing is tried again: 2 seconds, doubling up to 5 minutes. Immutable. */
public record Backoff(long nanos, long endNanos) {
    private static final long FIRST_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_NANOS = TimeUnit.MINUTES.toNanos(5);

    /** {@code last} is null for a first failure. */
    public static Backoff after(@Nullable Backoff last, long now) {
        long nanos = last == null ? FIRST_NANOS : Math.min(LONGEST_NANOS, 2 * last.nanos);
        return new Backoff(nanos, now + nanos);
    }

    public boolean isOver(long now) {
        return now - endNanos >= 0;
    }
}
