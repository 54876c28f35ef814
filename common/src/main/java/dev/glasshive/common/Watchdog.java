package dev.glasshive.common;

import dev.glasshive.time.Timers;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** An alarm that runs while something is waited for. Thread-safe. */
public final class Watchdog {
    private final Timers timers;
    private final long nanos;
    private final Runnable lost;

    // Guarded by this object's lock.
    private Timers.@Nullable Alarm alarm;
    private boolean over;

    public Watchdog(Timers timers, Duration time, Runnable lost) {
        this.timers = timers;
        this.nanos = time.toNanos();
        this.lost = lost;
    }

    /** Unless it runs already. */
    public synchronized void start() {
        if (alarm == null && !over) {
            alarm = timers.after(nanos, lost);
        }
    }

    public synchronized void stop() {
        if (alarm != null) {
            alarm.cancel();
            alarm = null;
        }
    }

    /** Stops it for good. */
    public synchronized void end() {
        over = true;
        stop();
    }

    public synchronized boolean isWaiting() {
        return alarm != null;
    }
}
