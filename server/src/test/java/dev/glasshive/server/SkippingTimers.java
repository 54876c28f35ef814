package dev.glasshive.server;

import dev.glasshive.common.SystemTimers;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Real time, which worker processes live by, with long waits that a test can skip. */
final class SkippingTimers implements Timers, AutoCloseable {
    private final SystemTimers real = new SystemTimers();
    private final AtomicLong skipped = new AtomicLong();
    private final Map<Runnable, Long> alarms = new ConcurrentHashMap<>();

    @Override
    public long nanoTime() {
        return real.nanoTime() + skipped.get();
    }

    @Override
    public long epochMillis() {
        return real.epochMillis() + skipped.get() / 1_000_000;
    }

    @Override
    public Alarm after(long nanos, Runnable task) {
        Runnable distinct = task::run;
        alarms.put(distinct, nanoTime() + nanos);
        Alarm alarm = real.after(nanos, () -> fire(distinct));
        return () -> {
            alarms.remove(distinct);
            alarm.cancel();
        };
    }

    void skip(Duration time) {
        skipped.addAndGet(time.toNanos());
        Map.copyOf(alarms).forEach((task, due) -> {
            if (due - nanoTime() <= 0) {
                fire(task);
            }
        });
    }

    @Override
    public void close() {
        real.close();
    }

    private void fire(Runnable task) {
        if (alarms.remove(task) != null) {
            task.run();
        }
    }
}
