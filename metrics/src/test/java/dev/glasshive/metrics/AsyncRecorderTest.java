package dev.glasshive.metrics;

import static dev.glasshive.metrics.Snapshots.family;
import static dev.glasshive.metrics.Snapshots.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AsyncRecorderTest {
    private static final String OVERFLOW = "glasshive_metrics_recorder_overflow_total";

    @AutoClose
    private final Registry registry =
            Registry.builder().recorderCapacity(16).withoutThread().build();

    private final EntityKind plugins = registry.kind("plugin", "point", "status");
    private final Histogram seconds = plugins.histogram("plugin_seconds", "Time.", Buckets.seconds());
    private final EntityKind peers = registry.kind("peer");
    private final Histogram sizes = peers.histogram("sent_bytes", "Sizes.", Buckets.of());
    private final AsyncRecorder recorder = registry.asyncRecorder();

    @Test
    void componentsShareOneRecorderAndASnapshotSeesAllThatWasRecorded() {
        EntityKind pairs = registry.kind("from", "to");
        Histogram hops = pairs.histogram("hop_seconds", "Time.", Buckets.of());

        recorder.observe(seconds, 0.5, "fit", "filter", "ok");
        registry.asyncRecorder().observe(sizes, 3, "a");
        recorder.observe(hops, 1, "a", "b");

        assertThat(registry.asyncRecorder()).isSameAs(recorder);
        assertThat(values(registry, "plugin_seconds")).isEqualTo(Map.of("fit/filter/ok", 0.5));
        assertThat(values(registry, "sent_bytes")).isEqualTo(Map.of("a", 3.0));
        assertThat(values(registry, "hop_seconds")).isEqualTo(Map.of("a/b", 1.0));
    }

    @Test
    void whileItsThreadIsStuckCallersRecordDirectlyAndThatIsCounted() {
        Scope known = peers.open("known");
        synchronized (peers.lock) {
            // Whoever takes this sample needs the lock for its new label.
            recorder.observe(sizes, 1, "new");
            for (int i = 0; i < 100; i++) {
                recorder.observe(sizes, 1, "known");
            }
            assertThat(sent(known)).isEqualTo(100 - 15);
        }

        assertThat(values(registry, "sent_bytes")).isEqualTo(Map.of("known", 100.0, "new", 1.0));
        assertThat(values(registry, OVERFLOW)).containsEntry("", 85.0);
    }

    @Test
    void itsThreadFlushesUnasked() {
        Scope scope = peers.open("a");

        recorder.observe(sizes, 1, "a");

        await().until(() -> sent(scope) == 1);
    }

    @Test
    void closingFlushesAndLaterSamplesStillCount() {
        Scope scope = peers.open("a");
        recorder.observe(sizes, 1, "a");

        registry.close();
        assertThat(sent(scope)).isOne();
        recorder.observe(sizes, 1, "a");
        assertThat(sent(scope)).isEqualTo(2);
    }

    @Test
    void wrongLabelsCountUnderTheRemainder() {
        recorder.observe(sizes, 1, null);
        recorder.observe(sizes, 1, "a", "b");
        recorder.observe(seconds, 1, "a", null, "c");

        assertThat(values(registry, "sent_bytes")).isEqualTo(Map.of("__other__", 2.0));
        assertThat(values(registry, "plugin_seconds")).containsOnlyKeys("__other__/__other__/__other__");
    }

    @Test
    void nothingIsLostAmongManyWriters() throws InterruptedException {
        List<Thread> writers = IntStream.range(0, 4)
                .mapToObj(id -> new Thread(() ->
                        IntStream.range(0, 100_000).forEach(i -> recorder.observe(seconds, id, "p" + id, "f", "ok"))))
                .toList();

        writers.forEach(Thread::start);
        for (Thread writer : writers) {
            writer.join();
        }

        assertThat(family(registry.snapshot(), "plugin_seconds").series())
                .map(series -> series.entityLabels().values().get(0) + " " + series.count() + " " + series.value())
                .containsExactlyInAnyOrder(
                        "p0 100000 0.0", "p1 100000 100000.0", "p2 100000 200000.0", "p3 100000 300000.0");
    }

    @Test
    void recordingAllocatesNothingQueuedOrNot() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long allocated = 0;
        for (int round = 0; round < 2; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 200_000; i++) {
                recorder.observe(seconds, 0.1, "fit", "filter", "ok");
                sizes.observe(peers.lookUp("a"), 1);
            }
            allocated = threads.getCurrentThreadAllocatedBytes() - before;
        }

        // Room for a stripe that contention adds late; one object a call would be megabytes.
        assertThat(allocated).isLessThan(10_000);
    }

    /** Without a snapshot, which would flush. */
    private long sent(Scope peer) {
        return (long) sizes.column.read(peer, 0);
    }
}
