package dev.glasshive.common;

import dev.glasshive.metrics.Clock;

/** The server's clock and its alarms. Tests pass their own. */
public interface Timers extends Clock {
    /** A task that is yet to run. */
    interface Alarm {
        void cancel();
    }

    /** Runs a quick task no sooner than {@code nanos} from now. */
    Alarm after(long nanos, Runnable task);
}
