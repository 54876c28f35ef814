package dev.glasshive.scheduler;

/** The scheduler's time. Tests pass their own. */
public interface Alarms {
    long nanoTime();

    /** Runs a quick task no sooner than {@code nanos} from now, unless the result is run first. */
    Runnable after(long nanos, Runnable task);
}
