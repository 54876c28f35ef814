package dev.glasshive.core.request;

import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * The deadline of one call, which is the shorter of the caller's timeout and the server's, and the alarm that expires
 * the call. It is its own alarm's task, to save an allocation. Only {@link #run} is called without the call's lock.
 */
final class CallDeadline implements Runnable {
    private static final Duration UNLIMITED = Duration.ofDays(2);

    /** How much longer than its model's timeout a detached call may wait for a worker to restart. */
    private static final Duration RESTART_ALLOWANCE = Duration.ofMinutes(2);

    private final Call call;
    private final Timers timers;
    private final long start;
    private Duration callerTimeout = UNLIMITED;
    private Duration serverTimeout;
    private Duration timeout;
    private Timers.@Nullable Alarm alarm;

    CallDeadline(Call call, Timers timers, long start, Duration serverTimeout) {
        this.call = call;
        this.timers = timers;
        this.start = start;
        this.serverTimeout = serverTimeout;
        this.timeout = serverTimeout;
    }

    Duration timeout() {
        return timeout;
    }

    Duration serverTimeout() {
        return serverTimeout;
    }

    void setServerTimeout(Duration limit) {
        serverTimeout = limit;
        arm(limit);
    }

    /** Lowers the caller's timeout to {@code asked} plus {@code extraNanos}, unless it is lower already. */
    void shortenCallerTimeout(Duration asked, long extraNanos) {
        if (asked.compareTo(callerTimeout) < 0) {
            // Whole microseconds read better in the message.
            Duration total = asked.plusNanos(extraNanos).truncatedTo(ChronoUnit.MICROS);
            callerTimeout = total.compareTo(callerTimeout) < 0 ? total : callerTimeout;
        }
        arm(serverTimeout);
    }

    /** Starts the timeout of a detached call anew. Only its run is held to the model's timeout, which may be short. */
    void restart(Stage stage, long now) {
        arm((stage == Stage.COMPUTE ? serverTimeout : serverTimeout.plus(RESTART_ALLOWANCE)).plusNanos(now - start));
    }

    void cancel() {
        if (alarm != null) {
            alarm.cancel();
        }
    }

    @Override
    public void run() {
        call.expire();
    }

    private void arm(Duration limit) {
        Duration shorter = callerTimeout.compareTo(limit) < 0 ? callerTimeout : limit;
        if (call.hasEnded() || (alarm != null && shorter.equals(timeout))) {
            return;
        }
        cancel();
        timeout = shorter;
        call.deadlineNanos = start + shorter.toNanos();
        alarm = timers.after(call.deadlineNanos - timers.nanoTime(), this);
    }
}
