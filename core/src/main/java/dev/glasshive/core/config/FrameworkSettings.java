package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.time.Duration;

/** The settings for frameworks and for other readers of the server's events. */
public record FrameworkSettings(Duration heartbeatInterval, Quotas quotas) {
    /** This is below the default of {@code --idle-timeout}, so that heartbeats keep a stream open. */
    private static final Duration LONGEST_INTERVAL = Duration.ofMinutes(5);

    public static Duration readInterval(String text) {
        Duration interval = Values.duration(text);
        if (interval.toMillis() < 10 || interval.compareTo(LONGEST_INTERVAL) > 0) {
            throw Values.expected("a duration from 10ms to 5m", text);
        }
        return interval;
    }
}
