package dev.glasshive.core.execution.process;

import dev.glasshive.time.Backoff;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * The wait before a worker is replaced: none the first time, and longer while workers keep dying soon after starting.
 */
final class RestartDelay {
    private static final long LONG_LIFE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private int earlyDeaths;

    long nanosAfter(long lifeNanos) {
        earlyDeaths = lifeNanos >= LONG_LIFE_NANOS ? 0 : earlyDeaths;
        return Backoff.delayNanos(earlyDeaths++, Duration.ofMillis(100), Duration.ofSeconds(5));
    }
}
