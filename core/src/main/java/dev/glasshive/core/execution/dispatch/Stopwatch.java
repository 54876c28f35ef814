package dev.glasshive.core.execution.dispatch;

/** Adds up the time for which it runs. It is written under the dispatcher's lock, and read without it. */
final class Stopwatch {
    private volatile Reading last = new Reading(false, 0, 0);

    private record Reading(boolean running, long sinceNanos, long nanos) {}

    void set(boolean running, long now) {
        if (running != last.running) {
            last = new Reading(running, now, nanos(now));
        }
    }

    boolean isRunning() {
        return last.running;
    }

    long nanos(long now) {
        Reading reading = last;
        return reading.nanos + (reading.running ? Math.max(0, now - reading.sinceNanos) : 0);
    }
}
