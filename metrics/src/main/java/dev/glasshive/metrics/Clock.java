package dev.glasshive.metrics;

/** The time, as the metrics read it. Tests pass their own. */
public interface Clock {
    /** A monotonic reading, of which only differences mean anything. */
    long nanoTime();

    /** Milliseconds since the Unix epoch. */
    long epochMillis();
}
