package dev.glasshive.common;

import dev.glasshive.metrics.Clock;
import dev.glasshive.time.Timers;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Real time. Every request sets a far alarm and soon cancels it, which a wheel does without a lock. The wheel is coarse, so
 * an alarm that comes near moves to a scheduler, which is punctual.
 */
public final class SystemTimers implements Timers, AutoCloseable {
    /** The time, for what needs no alarms. */
    public static final Clock CLOCK = new Clock() {
        @Override
        public long nanoTime() {
            return System.nanoTime();
        }

        @Override
        public long epochMillis() {
            return System.currentTimeMillis();
        }
    };

    private static final long FAR_NANOS = TimeUnit.SECONDS.toNanos(1);
    /** The wheel's thread wakes at each tick, even in an idle server. */
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final HashedWheelTimer far =
            new HashedWheelTimer(Threads.named("deadlines"), TICK_NANOS, TimeUnit.NANOSECONDS);
    private final ScheduledThreadPoolExecutor near = new ScheduledThreadPoolExecutor(1, Threads.named("alarms"));

    public SystemTimers() {
        near.setRemoveOnCancelPolicy(true);
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public long epochMillis() {
        return System.currentTimeMillis();
    }

    @Override
    public Alarm after(long nanos, Runnable task) {
        if (nanos >= FAR_NANOS) {
            Revocable due = new Revocable(task, System.nanoTime() + nanos);
            Timeout timeout = far.newTimeout(due, nanos - TICK_NANOS, TimeUnit.NANOSECONDS);
            return () -> {
                timeout.cancel();
                due.task = () -> {};
            };
        }
        Future<?> scheduled = near.schedule(() -> runReporting(task), nanos, TimeUnit.NANOSECONDS);
        return () -> scheduled.cancel(false);
    }

    @Override
    public void close() {
        far.stop();
        near.shutdownNow();
    }

    /** The scheduler would keep a task's exception in a future that nobody reads. */
    private static void runReporting(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
        }
    }

    /** The wheel keeps a cancelled alarm until its next tick, and must not keep a whole request with it. */
    private final class Revocable implements TimerTask {
        volatile Runnable task;
        private final long dueNanos;

        Revocable(Runnable task, long dueNanos) {
            this.dueNanos = dueNanos;
            this.task = task;
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // cancelling replaces the task
        public void run(Timeout unused) {
            near.schedule(() -> runReporting(task), dueNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
    }
}
