package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.cli.StoreContract;
import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.EtcdStore;
import dev.glasshive.cluster.etcd.FencedWriter;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.config.EtcdSettings;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.testing.Await;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EtcdStoreIT extends StoreContract {
    @TempDir
    static Path folder;

    private static EtcdServer server;
    private static SystemTimers timers;

    private final String prefix = "/" + UUID.randomUUID() + "/";
    private Etcd etcd;

    @BeforeAll
    static void startEtcd() throws IOException {
        server = new EtcdServer(folder, "http");
        timers = new SystemTimers();
    }

    @AfterAll
    static void stopEtcd() {
        server.close();
        timers.close();
    }

    @BeforeEach
    void connect() {
        etcd = connectTo(prefix);
    }

    @AfterEach
    void disconnect() {
        etcd.close();
    }

    @Override
    protected Store open() {
        Store store = new EtcdStore(etcd, new Object());
        store.follow();
        return store;
    }

    @Test
    void stepsOfDifferentServersNeverDecideOnAnOldView() {
        try (Store a = open();
                Store b = open()) {
            // Each server takes the next free number. No key is written twice, so only the head can reveal a conflict.
            Stream.of(Map.entry("a", a), Map.entry("b", b))
                    .map(server -> CompletableFuture.runAsync(
                            () -> IntStream.range(0, 40)
                                    .forEach(i -> server.getValue().atomically(() -> {
                                        int next = 0;
                                        while (server.getValue()
                                                .get("a" + next)
                                                .or(keyOf(server.getValue(), "b" + next))
                                                .isPresent()) {
                                            next++;
                                        }
                                        return server.getValue()
                                                .compareAndSet(server.getKey() + next, Store.ABSENT, Optional.of(""));
                                    })),
                            task -> new Thread(task).start()))
                    .toList()
                    .forEach(CompletableFuture::join);

            Await.value(
                    () -> IntStream.range(0, 80)
                            .filter(i ->
                                    a.get("a" + i).isPresent() != a.get("b" + i).isPresent())
                            .count(),
                    80L);
        }
    }

    @Test
    void moreKeysThanAPageAreRead() {
        for (int batch = 0; batch < 25; batch++) {
            int first = batch * Etcd.MAX_OPERATIONS;
            etcd.transact(
                    List.of(),
                    IntStream.range(first, first + Etcd.MAX_OPERATIONS)
                            .mapToObj(i -> etcd.set("state/k" + i, Optional.of(""), 0))
                            .toList());
        }
        try (Store store = open()) {
            assertThat(IntStream.range(0, 2500))
                    .allMatch(i -> store.get("k" + i).isPresent());
        }
    }

    @Test
    void aValueOverEtcdsLimitIsRefusedByItsSize() {
        try (Store store = open()) {
            assertThatThrownBy(() -> store.compareAndSet("large", Store.ABSENT, Optional.of("x".repeat(2 << 20))))
                    .isInstanceOf(StoreException.class)
                    .hasMessageContaining("etcd takes 1048576");
        }
    }

    @Test
    void whatWasCompactedAwayWhileAWatchWasDownIsReadAnew(@TempDir Path data) throws IOException {
        try (EtcdServer first = new EtcdServer(data, "http");
                Etcd lagging = connectTo(first.url, prefix);
                Store store = new EtcdStore(lagging, new Object())) {
            store.follow();
            store.compareAndSet("gone", Store.ABSENT, Optional.of(""));
            List<String> heard = new CopyOnWriteArrayList<>();
            store.watchOthers(
                    "", entry -> heard.add(entry.key() + "=" + entry.value().orElse("deleted")));
            first.close();
            assertThatThrownBy(() -> store.compareAndSet("refused", Store.ABSENT, Optional.of("")))
                    .hasMessageContaining("the change is refused: etcd (--etcd) is away");

            // This etcd has the same data on another port, so the store misses what is written to it.
            try (EtcdServer hidden = new EtcdServer(data, "http");
                    Etcd other = connectTo(hidden.url, prefix);
                    Store writer = new EtcdStore(other, new Object())) {
                writer.compareAndSet("gone", writer.get("gone").orElseThrow().revision(), Optional.empty());
                writer.compareAndSet("new", Store.ABSENT, Optional.of("1"));
                hidden.control("compact", writer.get("new").orElseThrow().revision(), "--physical");
            }
            first.start();

            Await.value(() -> heard, List.of("new=1", "gone=deleted"));
        }
    }

    @Test
    void aLeaderWritesMoreThanATransactionTakesAndNothingOnceItHasBeenReplaced() {
        etcd.transact(List.of(), List.of(etcd.set("leader", Optional.of("a"), 0)));
        List<Runnable> flushes = new ArrayList<>();
        try (FencedWriter writer = new FencedWriter(
                etcd, flushes::add, "leader", etcd.read("leader").orElseThrow().getModRevision())) {
            List<CompletableFuture<?>> writes = IntStream.range(0, 300)
                    .<CompletableFuture<?>>mapToObj(i -> writer.write("k" + i, Optional.of("")))
                    .toList();
            flushes.remove(0).run();
            assertThat(writes).allMatch(write -> write.isDone() && !write.isCompletedExceptionally());

            etcd.transact(List.of(), List.of(etcd.set("leader", Optional.of("b"), 0)));
            CompletableFuture<?> late = writer.write("k0", Optional.empty());
            flushes.remove(0).run();

            assertThatThrownBy(late::join).hasMessageContaining("no longer the leader");
            assertThat(etcd.read("k0")).isPresent();
        }
    }

    @Test
    void keysOfANewerFormatAreRefused() throws IOException {
        server.control("put", "/newer/format", "2");

        assertThatThrownBy(() -> connectTo("/newer/")).hasMessageContainingAll("format '2'", "left untouched");
    }

    private static Supplier<Optional<Store.Entry>> keyOf(Store store, String key) {
        return () -> store.get(key);
    }

    private static Etcd connectTo(String prefix) {
        return connectTo(server.url, prefix);
    }

    private static Etcd connectTo(String url, String prefix) {
        return Etcd.connect(
                new EtcdSettings(
                        List.of(URI.create(url)),
                        prefix,
                        Optional.empty(),
                        Optional.empty(),
                        Optional.empty(),
                        Optional.empty(),
                        Optional.empty()),
                timers);
    }
}
