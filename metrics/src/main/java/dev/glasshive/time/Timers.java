package dev.glasshive.time;

import dev.glasshive.metrics.Clock;
import java.util.concurrent.Executor;

/** A clock with alarms. Tests pass their own. */
public interface Timers extends Clock {
    /** A task that is yet to run. */
    interface Alarm {
        void cancel();
    }

    /** Runs a quick task no sooner than {@code nanos} from now. */
    Alarm after(long nanos, Runnable task);

    /**
     * Runs a task again and again, {@code nanos} after the end of its last run, until the result is cancelled. A run that
     * throws does not end the series, so one fault cannot switch off failure detection.
     */
    default Alarm every(long nanos, Executor thread, Runnable task) {
        class Series implements Alarm, Runnable {
            private volatile Alarm next = () -> {};
            private volatile boolean cancelled;

            void schedule() {
                next = after(nanos, () -> thread.execute(this));
                if (cancelled) {
                    next.cancel();
                }
            }

            @Override
            public void run() {
                if (!cancelled) {
                    try {
                        task.run();
                    } finally {
                        schedule();
                    }
                }
            }

            @Override
            public void cancel() {
                cancelled = true;
                next.cancel();
            }
        }
        Series series = new Series();
        series.schedule();
        return series;
    }
}
