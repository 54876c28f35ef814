package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients that keep calling some models through some nodes, and check each answer. */
final class MeshLoad implements AutoCloseable {
    private final ExecutorService clients = Executors.newCachedThreadPool();
    private final List<Future<?>> loops = new ArrayList<>();
    private final Map<String, AtomicInteger> answered = new ConcurrentHashMap<>();
    private final int models;
    private volatile boolean stopping;

    MeshLoad(Mesh mesh, int models, String... nodes) {
        this.models = models;
        for (String node : nodes) {
            Rest rest = mesh.node(node).rest();
            AtomicInteger count = new AtomicInteger(
                    (int) mesh.node(node).ops().scrape().value("glasshive_requests_total", "outcome", "ok"));
            answered.put(node, count);
            AtomicInteger sent = new AtomicInteger();
            for (int i = 0; i < 2; i++) {
                loops.add(clients.submit(() -> {
                    while (!stopping) {
                        int value = sent.incrementAndGet();
                        int model = 1 + value % models;
                        assertThat(rest.infer("m" + model, Mesh.row(value)).data())
                                .isEqualTo("[" + (double) model * value + "]");
                        count.incrementAndGet();
                    }
                }));
            }
        }
    }

    /** Returns when every model has answered several times more, through every node. */
    void flow() throws Exception {
        for (AtomicInteger count : answered.values()) {
            int before = count.get();
            Await.until(
                    count::get,
                    now -> now > before + 10 * models || loops.stream().anyMatch(Future::isDone));
        }
        for (Future<?> loop : loops) {
            if (loop.isDone()) {
                loop.get();
            }
        }
    }

    /**
     * Stops the clients, and checks that no request has failed and that each node has counted exactly those it
     * received.
     */
    void finish(Mesh mesh) throws Exception {
        stopping = true;
        for (Future<?> loop : loops) {
            loop.get();
        }
        answered.forEach((node, count) -> assertThat(
                        mesh.node(node).ops().scrape().value("glasshive_requests_total", "outcome", "ok"))
                .isEqualTo(count.doubleValue()));
    }

    @Override
    public void close() {
        stopping = true;
        clients.shutdown();
    }
}
