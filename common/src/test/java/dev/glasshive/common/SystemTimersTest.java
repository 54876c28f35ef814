package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class SystemTimersTest {
    @Test
    void aTaskThatThrowsIsReportedAndItsSeriesGoesOn() {
        Thread.UncaughtExceptionHandler usual = Thread.getDefaultUncaughtExceptionHandler();
        CompletableFuture<Throwable> reported = new CompletableFuture<>();
        CompletableFuture<Void> secondRun = new CompletableFuture<>();
        AtomicInteger runs = new AtomicInteger();
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> reported.complete(failure));
        try (SystemTimers timers = new SystemTimers()) {
            timers.every(1, Runnable::run, () -> {
                if (runs.incrementAndGet() == 1) {
                    throw new IllegalStateException("a fault");
                }
                secondRun.complete(null);
            });

            assertThat(reported.join()).hasMessage("a fault");
            secondRun.join();
        } finally {
            Thread.setDefaultUncaughtExceptionHandler(usual);
        }
    }

    @Test
    void aFarAlarmNeverRingsEarlyThoughItLeavesTheWheelBeforeItsTime() {
        long nanos = Duration.ofSeconds(1).toNanos();
        CompletableFuture<Long> rang = new CompletableFuture<>();
        try (SystemTimers timers = new SystemTimers()) {
            long start = timers.nanoTime();
            timers.after(nanos, () -> rang.complete(timers.nanoTime()));

            assertThat(rang.join() - start).isGreaterThanOrEqualTo(nanos);
        }
    }

    @Test
    void aSeriesThatIsCancelledDuringARunLeavesNoAlarm() {
        ManualTimers timers = new ManualTimers();
        AtomicReference<Timers.Alarm> series = new AtomicReference<>();
        series.set(timers.every(5, Runnable::run, () -> series.get().cancel()));

        timers.advance(Duration.ofNanos(5));

        assertThat(timers.pendingAlarms()).isZero();
    }
}
