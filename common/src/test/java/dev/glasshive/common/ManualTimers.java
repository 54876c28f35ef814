package dev.glasshive.common;

import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Time that passes only when a test says so. */
public final class ManualTimers implements Timers {
    private static final long EPOCH_MILLIS = 1_700_000_000_000L;

    /** Just short of overflow, which the server's arithmetic must survive. */
    private static final long START = Long.MAX_VALUE - 500_000_000;

    private final Map<Runnable, Long> alarms = new LinkedHashMap<>();
    private long elapsed;

    @Override
    public synchronized long nanoTime() {
        return START + elapsed;
    }

    @Override
    public synchronized long epochMillis() {
        return EPOCH_MILLIS + elapsed / 1_000_000;
    }

    @Override
    public synchronized Alarm after(long nanos, Runnable task) {
        Runnable distinct = task::run;
        alarms.put(distinct, elapsed + nanos);
        return () -> cancel(distinct);
    }

    public void advance(Duration time) {
        advanceWithoutAlarms(time);
        for (Runnable due = takeDue(); due != null; due = takeDue()) {
            due.run();
        }
    }

    /** As when the timer's thread is late. */
    public synchronized void advanceWithoutAlarms(Duration time) {
        elapsed += time.toNanos();
    }

    public synchronized boolean hasAlarmIn(Duration time) {
        return alarms.containsValue(elapsed + time.toNanos());
    }

    public synchronized int pendingAlarms() {
        return alarms.size();
    }

    private synchronized void cancel(Runnable task) {
        alarms.remove(task);
    }

    private synchronized Runnable takeDue() {
        Optional<Runnable> due = alarms.entrySet().stream()
                .filter(alarm -> alarm.getValue() <= elapsed)
                .min(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
        due.ifPresent(alarms::remove);
        return due.orElse(null);
    }
}
