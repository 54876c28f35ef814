package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.BeforeTry;

class RateLimiterTest {
    private final ManualTimers clock = new ManualTimers();
    private RateLimiter limiter;

    @BeforeTry
    void startFull() {
        limiter = new RateLimiter(clock);
    }

    @Property(seed = "1", tries = 200)
    void noSpanOfTimeAdmitsMoreThanTheBurstAndTheRate(@ForAll Random random) {
        double rate = rateFrom(random);
        List<Long> admitted = new ArrayList<>();
        long elapsed = 0;
        for (int i = 0; i < 400; i++) {
            long pause = random.nextInt(3) > 0 ? 0 : (long) (random.nextDouble() * 3e9 / rate);
            clock.advance(Duration.ofNanos(pause));
            elapsed += pause;
            if (limiter.tryAcquire(rate) == 0) {
                admitted.add(elapsed);
            }
        }

        double mostBeyondRate = 0;
        for (int first = 0; first < admitted.size(); first++) {
            for (int last = first; last < admitted.size(); last++) {
                double earned = rate * (double) (admitted.get(last) - admitted.get(first)) / 1e9;
                mostBeyondRate = Math.max(mostBeyondRate, last - first + 1 - earned);
            }
        }
        assertThat(mostBeyondRate).isBetween(1.0, Math.max(1, rate) + 1e-6);
    }

    @Property(seed = "1", tries = 200)
    void aCallerThatWaitsAsToldIsAdmittedAndGetsTheWholeRate(@ForAll Random random) {
        double rate = rateFrom(random);
        long start = clock.nanoTime();
        int requests = 2000;
        for (int i = 0; i < requests; i++) {
            long wait = limiter.tryAcquire(rate);
            if (wait > 0) {
                clock.advance(Duration.ofNanos(wait));
                assertThat(limiter.tryAcquire(rate)).isZero();
            }
        }

        double due = (requests - Math.max(1, rate)) / rate;
        assertThat((double) (clock.nanoTime() - start) / 1e9).isBetween(due * (1 - 1e-6), due * (1 + 1e-6));
    }

    @Example
    void aChangedRateAppliesAtOnceAndBringsNoFreshBurst() {
        assertThat(admitted(0.001)).isOne();
        assertThat(admitted(100)).isZero();
        clock.advance(Duration.ofMillis(100));
        assertThat(admitted(100)).isEqualTo(10);
        clock.advance(Duration.ofHours(1));
        assertThat(limiter.nanosUntilFree(100)).isZero();
        assertThat(admitted(3)).isEqualTo(3);
    }

    @Example
    void threadsShareOneBurst() {
        assertThat(IntStream.range(0, 20_000).parallel().filter(i -> limiter.tryAcquire(5000) == 0))
                .hasSize(5000);
    }

    private long admitted(double rate) {
        return IntStream.range(0, 1000)
                .filter(i -> limiter.tryAcquire(rate) == 0)
                .count();
    }

    /** From 0.01 to 1,000 a second. */
    private static double rateFrom(Random random) {
        return Math.pow(10, random.nextDouble() * 5 - 2);
    }
}
