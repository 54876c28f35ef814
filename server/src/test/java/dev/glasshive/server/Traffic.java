package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients that keep sending different numbers to a model that doubles them, and check each answer. */
final class Traffic implements AutoCloseable {
    private final ExecutorService clients = Executors.newCachedThreadPool();
    private final List<Future<?>> loops = new ArrayList<>();
    private final AtomicInteger sent = new AtomicInteger();
    private final AtomicInteger answered = new AtomicInteger();
    private volatile boolean stopping;

    Traffic(Rest rest, String model) {
        for (int i = 0; i < 8; i++) {
            loops.add(clients.submit(() -> {
                while (!stopping) {
                    int value = sent.incrementAndGet();
                    assertThat(rest.infer(model, TestServer.row(value)).data()).isEqualTo("[" + 2.0 * value + "]");
                    answered.incrementAndGet();
                }
            }));
        }
    }

    /** Returns when many more requests have been answered. */
    void flow() {
        int before = answered.get();
        Await.until(
                answered::get, count -> count > before + 200 || loops.stream().anyMatch(Future::isDone));
    }

    /** The number of requests, all of which were answered correctly. */
    double finish() throws Exception {
        stopping = true;
        for (Future<?> loop : loops) {
            loop.get();
        }
        return sent.get();
    }

    @Override
    public void close() {
        stopping = true;
        clients.shutdown();
    }
}
