package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import org.junit.jupiter.api.Test;

class ThreadsTest {
    @Test
    void aPoolShowsWhatWaitsAndRefusesARunaway() {
        ThreadPoolExecutor plain = Threads.unmeasuredPool("stalled", 1);
        ExecutorService pool = Threads.measured("stalled", plain);
        CompletableFuture<Void> started = new CompletableFuture<>();
        CompletableFuture<Void> gate = new CompletableFuture<>();
        pool.execute(() -> {
            started.complete(null);
            gate.join();
        });
        started.join();
        pool.execute(() -> {});
        assertThat(value("glasshive_pool_running")).isOne();
        assertThat(value("glasshive_pool_queue_depth")).isOne();

        plain.getQueue().addAll(Collections.nCopies(Threads.MAX_WAITING_TASKS - 1, () -> {}));
        assertThatThrownBy(() -> pool.execute(() -> {})).hasMessageContaining("the pool stalled");
        assertThat(value("glasshive_pool_rejected_total")).isOne();

        pool.shutdownNow();
        gate.complete(null);
        pool.execute(() -> {});
    }

    private static double value(String family) {
        return Threads.poolMetrics().stream()
                .filter(each -> each.name().equals(family))
                .flatMap(each -> each.series().stream())
                .filter(series -> series.entityLabels().get("pool").equals("stalled"))
                .findFirst()
                .orElseThrow()
                .value();
    }
}
