package dev.glasshive.core.request;

import java.util.concurrent.TimeUnit;

/** A request's {@code priority} and {@code timeout} parameters. Each is 0 if the request does not give it. */
public record SchedulingParameters(long priority, long timeoutNanos) {
    public static final String PRIORITY = "priority";
    public static final String TIMEOUT = "timeout";
    public static final SchedulingParameters NONE = new SchedulingParameters(0, 0);

    /** Timeouts are capped at this, which is longer than any request lives, so that they cannot overflow. */
    private static final long LONGEST_MICROS = TimeUnit.DAYS.toMicros(2);

    public static boolean isParameter(String name) {
        return name.equals(PRIORITY) || name.equals(TIMEOUT);
    }

    SchedulingParameters with(String parameter, long value) {
        if (value < 0) {
            throw Refusal.invalid(parameter + ": expected 0 or more, found " + value);
        }
        return parameter.equals(PRIORITY)
                ? new SchedulingParameters(value, timeoutNanos)
                : new SchedulingParameters(priority, TimeUnit.MICROSECONDS.toNanos(Math.min(value, LONGEST_MICROS)));
    }
}
