package dev.glasshive.benchmarks;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.cluster.leader.SimulatedCluster;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.config.EtcdSettings;
import dev.glasshive.metrics.Registry;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Measures the real leader with 1,000 simulated nodes and 1,000,000 models, half of which fit. Then measures the CPU
 * time that a real etcd takes to send the leader's records to its watchers.
 */
public final class LargeCluster {
    private static final int NODES = 1000;
    private static final int MODELS = 1_000_000;
    private static final int REPLICAS_PER_NODE = 500;
    private static final int REQUESTS_A_SECOND = 20_000;
    private static final int SECONDS = 20;
    private static final int WATCHERS = 100;

    private final SimulatedCluster cluster;
    private final Random random = new Random(1);

    private LargeCluster(Registry registry) {
        cluster = new SimulatedCluster(registry);
    }

    /** The argument is the URL of an etcd that this may write to, and then its process's id, with a comma between. */
    public static void main(String[] arguments) throws InterruptedException {
        try (Registry registry = Registry.builder().build()) {
            new LargeCluster(registry).simulate();
        }
        String[] etcd = arguments[0].split(",");
        for (int batch : List.of(1, 10, Etcd.MAX_OPERATIONS)) {
            measureWatches(
                    URI.create(etcd[0]),
                    ProcessHandle.of(Long.parseLong(etcd[1])).orElseThrow(),
                    batch);
        }
    }

    private void simulate() {
        for (int n = 0; n < NODES; n++) {
            SimulatedCluster.Node node = cluster.add("node-" + n, REPLICAS_PER_NODE);
            IntStream.range(0, REPLICAS_PER_NODE).forEach(i -> node.load(model(i * NODES + cluster.nodes.size() - 1)));
        }
        cluster.pass(1);
        long before = cluster.leaderNanos;
        cluster.elect();
        cluster.pass(1);
        print(
                "A new leader takes over %,d copies in %.1f s",
                cluster.totals().replicas(), (cluster.leaderNanos - before) / 1e9);
        run(SECONDS / 4);
        before = cluster.leaderNanos;
        long records = cluster.records;
        long misses = run(SECONDS);
        double seconds = (cluster.leaderNanos - before) / 1e9;
        print(
                "%,d Zipf requests a second: %,d of them are placed, with %.1f records each; the leader is busy for %.2f of a core, or could place %,.0f a second",
                REQUESTS_A_SECOND,
                misses / SECONDS,
                (double) (cluster.records - records) / misses,
                seconds / SECONDS,
                misses / seconds);
        before = cluster.leaderNanos;
        records = cluster.records;
        cluster.remove("node-0");
        cluster.settle();
        print(
                "A lost node costs the leader %.0f ms and %,d records",
                (cluster.leaderNanos - before) / 1e6, cluster.records - records);
    }

    /** Returns the number of requests that found no replica. */
    private long run(int seconds) {
        long misses = 0;
        for (int second = 0; second < seconds; second++) {
            for (int i = 0; i < REQUESTS_A_SECOND; i++) {
                VersionFacts model = model((int) Math.pow(MODELS + 1, random.nextDouble()) - 1);
                SimulatedCluster.Node holder = cluster.lastLoadedOn.get(model.getKey());
                if (holder != null && holder.held.containsKey(model.getKey())) {
                    holder.use(model.getKey(), 0);
                } else {
                    misses++;
                    cluster.ask(model);
                    cluster.settle();
                }
            }
            cluster.pass(1);
        }
        return misses;
    }

    private static void measureWatches(URI url, ProcessHandle process, int batch) throws InterruptedException {
        int writes = batch == 1 ? 1000 : 10_000;
        CountDownLatch delivered = new CountDownLatch(writes * WATCHERS);
        EtcdSettings settings = new EtcdSettings(
                List.of(url),
                "/benchmark-" + batch + "/",
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        try (SystemTimers timers = new SystemTimers();
                Etcd etcd = Etcd.connect(settings, timers)) {
            List<PrefixWatcher> watchers = Stream.generate(() -> new PrefixWatcher(
                            etcd,
                            "cluster/",
                            ClusterKeys.LEADER,
                            update -> update.changes().forEach(change -> delivered.countDown())))
                    .limit(WATCHERS)
                    .toList();
            Duration before = process.info().totalCpuDuration().orElseThrow();
            for (int first = 0; first < writes; first += batch) {
                etcd.transact(
                        List.of(),
                        IntStream.range(first, first + batch)
                                .mapToObj(i -> etcd.set(
                                        "cluster/copies/node-100/1/model-" + i,
                                        Optional.of("LOADED 123456789abcdef0"),
                                        0))
                                .toList());
            }
            if (!delivered.await(1, TimeUnit.MINUTES)) {
                throw new IllegalStateException(delivered.getCount() + " changes have not been delivered");
            }
            double nanos = process.info()
                    .totalCpuDuration()
                    .orElseThrow()
                    .minus(before)
                    .toNanos();
            print(
                    "With %d in a transaction, etcd takes %.2f us of CPU for each record and watcher",
                    batch, nanos / 1e3 / writes / WATCHERS);
            watchers.forEach(PrefixWatcher::close);
        }
    }

    private static VersionFacts model(int rank) {
        return SimulatedCluster.model("model-" + rank, 1);
    }

    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
