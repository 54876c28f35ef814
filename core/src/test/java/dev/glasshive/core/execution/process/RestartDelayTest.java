package dev.glasshive.core.execution.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RestartDelayTest {
    @Test
    void theWaitDoublesWhileWorkersDieYoungAndEndsWhenOneHasLasted() {
        RestartDelay backoff = new RestartDelay();

        assertThat(LongStream.of(1, 1, 1, 1, 1, 1, 1, 1, 1, 10, 1)
                        .map(life -> backoff.nanosAfter(TimeUnit.SECONDS.toNanos(life)) / 1_000_000))
                .containsExactly(0L, 100L, 200L, 400L, 800L, 1600L, 3200L, 5000L, 5000L, 0L, 100L);
    }
}
