package dev.glasshive.rpc;

import dev.glasshive.time.Timers;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Time that passes only when a test says so. */
final class ManualClock implements Timers {
    private final Map<Runnable, Long> alarms = new ConcurrentHashMap<>();
    private final AtomicLong now = new AtomicLong();

    @Override
    public long nanoTime() {
        return now.get();
    }

    @Override
    public long epochMillis() {
        return nanoTime() / 1_000_000;
    }

    @Override
    public Alarm after(long nanos, Runnable task) {
        Runnable distinct = task::run;
        alarms.put(distinct, now.get() + nanos);
        return () -> alarms.remove(distinct);
    }

    void advance(long nanos) {
        now.addAndGet(nanos);
        alarms.forEach((task, due) -> {
            if (due <= now.get() && alarms.remove(task) != null) {
                task.run();
            }
        });
    }

    int pendingAlarms() {
        return alarms.size();
    }
}
