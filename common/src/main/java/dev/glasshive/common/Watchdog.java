package dev.glasshive.common;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.time.Timers;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A timeout that is started when a wait begins, and stopped when it ends. Thread-safe. */
public final class Watchdog {
    private final Timers timers;
    private final long nanos;
    private final Runnable onTimeout;

    @GuardedBy("this")
    private Timers.@Nullable Alarm alarm;

    @GuardedBy("this")
    private boolean ended;

    public Watchdog(Timers timers, Duration timeout, Runnable onTimeout) {
        this.timers = timers;
        this.nanos = timeout.toNanos();
        this.onTimeout = onTimeout;
    }

    /** Starts the timeout, unless it is running already. */
    public synchronized void start() {
        if (alarm == null && !ended) {
            alarm = timers.after(nanos, onTimeout);
        }
    }

    public synchronized void stop() {
        if (alarm != null) {
            alarm.cancel();
            alarm = null;
        }
    }

    /** Stops the timeout, and ignores every later start. */
    public synchronized void end() {
        ended = true;
        stop();
    }

    public synchronized boolean isWaiting() {
        return alarm != null;
    }
}
