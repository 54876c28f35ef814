package dev.glasshive.metrics.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.metrics.AsyncRecorder;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.ExecutorMeter;
import dev.glasshive.metrics.Exposure;
import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.metrics.Series;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The guide's examples, compiled and run. */
class LibraryGuideTest {
    enum Result {
        UNKNOWN,
        OK,
        FAILED
    }

    @AutoClose
    private final Registry registry = Registry.builder().budget(10_000).build();

    @Test
    void everyExampleOfTheGuideIsInThisFile() throws IOException {
        String guide = Files.readString(Path.of("../docs/library.md"));
        String source =
                Files.readString(Path.of("src/test/java", getClass().getName().replace('.', '/') + ".java"));

        List<String> examples = Pattern.compile("(?s)```java\n(.*?)```")
                .matcher(guide)
                .results()
                .map(block -> block.group(1))
                .flatMap(block -> block.startsWith("import ") ? block.lines() : Stream.of(block))
                // This file is in that package, so it has no such imports.
                .map(example -> example.replaceFirst("^import dev.glasshive.metrics.prometheus.(\\w+);", "$1"))
                .toList();

        assertThat(examples)
                .hasSizeGreaterThan(5)
                .allSatisfy(example -> assertThat(source).containsIgnoringWhitespaces(example));
    }

    @Test
    void theFirstExample() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        long elapsedNanos = 2_000_000;

        Registry registry = Registry.builder().budget(10_000).build();
        EntityKind tenants = registry.kind("tenant");
        Counter calls = tenants.counter("app_tenant_calls_total", "Calls by a tenant.")
                .withTotal("app_calls_total", "All calls.");
        Histogram latency = tenants.histogram("app_tenant_latency_seconds", "Time to answer.", Buckets.seconds());

        Scope acme = tenants.open("acme"); // once, when the tenant is registered
        calls.increment(acme); // for each event, from any thread
        latency.observeNanos(acme, elapsedNanos);

        Exposition.negotiate(null, null).write(registry.snapshot(), out);

        registry.close();
        assertThat(out.toString(UTF_8)).contains("app_tenant_calls_total{tenant=\"acme\"} 1\n", "app_calls_total 1\n");
    }

    @Test
    void rankingAndLabels() {
        EntityKind tenants = registry.kind("tenant", "plan").showLabels(List.of("plan"));
        EnumCounter<Result> results = tenants.enumCounter(
                        "app_results_total",
                        "Calls by result.",
                        "result",
                        Result.class,
                        EnumSet.complementOf(EnumSet.of(Result.UNKNOWN)))
                .ranking(EnumSet.of(Result.FAILED));
        Histogram latency = tenants.histogram("app_latency_seconds", "Time to answer.", Buckets.seconds())
                .ranking()
                .rankingBySum();

        Scope small = tenants.open("tiny", "free");
        Scope large = tenants.open(
                Exposure.usual().withLabels(List.of("tenant", "plan")).pinned(), "acme", "gold");

        results.increment(small, Result.FAILED);
        latency.observe(large, 1);
        assertThat(scrape())
                .contains(
                        "app_results_total{plan=\"free\",result=\"failed\"} 1",
                        "app_latency_seconds_sum{tenant=\"acme\",plan=\"gold\"} 1")
                .doesNotContain("unknown");
    }

    @Test
    void idsFromCallers() {
        String apiKey = "key";

        EntityKind callers = registry.kind("caller").limit(100_000).expireAfter(Duration.ofHours(1));
        Counter calls = callers.counter("app_caller_calls_total", "Calls by a caller.");

        calls.increment(callers.lookUp(apiKey));

        assertThat(scrape()).contains("app_caller_calls_total{caller=\"key\"} 1");
    }

    @Test
    void queuesAndExecutors() throws Exception {
        EntityKind pools = registry.kind("pool");
        QueueMeter queues = pools.queueMeter("app_mail", "messages");
        ExecutorMeter executors = pools.executorMeter("app_workers");

        BlockingQueue<String> outbox = queues.wrap(pools.open("outbox"), new ArrayBlockingQueue<>(1000));
        ExecutorService senders = executors.wrap(pools.open("senders"), Executors.newFixedThreadPool(4));

        senders.submit(() -> outbox.add("hello")).get();
        senders.shutdown();
        assertThat(scrape())
                .contains(
                        "app_mail_depth{pool=\"outbox\"} 1",
                        "app_workers_queue_delay_seconds_count{pool=\"senders\"} 1");
    }

    @Test
    void severalProcesses() {
        Registry child = Registry.builder().withoutThread().build();
        registry.kind("tenant").counter("app_calls_total", "Calls.");
        EntityKind tenants = child.kind("tenant");
        tenants.counter("app_calls_total", "Calls.").increment(tenants.open("acme"));
        long incarnation = 1;

        byte[] report = child.report(); // in the other process

        registry.merger().merge("child-1", incarnation, report);
        registry.merger().retire("child-1", incarnation); // when it has died

        assertThat(scrape()).contains("app_calls_total{tenant=\"acme\"} 1");
    }

    @Test
    void theAsyncRecorder() {
        EntityKind plugins = registry.fixedKind(60, "plugin", "extension_point", "status");
        Histogram duration = plugins.histogram("app_plugin_seconds", "Time in a plugin.", Buckets.seconds());
        AsyncRecorder recorder = registry.asyncRecorder();

        recorder.observe(duration, 0.002, "fit", "filter", "success");

        assertThat(scrape())
                .contains("app_plugin_seconds_count{plugin=\"fit\",extension_point=\"filter\",status=\"success\"} 1");
    }

    @Test
    void snapshotsAndMicrometer() {
        registry.kind().gauge("app_level", "Level.").set(null, 7);
        List<String> lines = new ArrayList<>();
        PrometheusMeterRegistry micrometer = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

        for (Family family : registry.snapshot()) {
            for (Series series : family.series()) {
                lines.add(family.name() + series.entityLabels().values() + " " + series.value());
            }
        }

        Map<String, String> common = Map.of("application", "shop");
        common.forEach((name, value) -> micrometer.config().commonTags(name, value));
        micrometer.getPrometheusRegistry().register(new RegistryCollector(registry, common));
        micrometer.counter("orders").increment();

        assertThat(lines).containsExactly("app_level[] 7.0");
        assertThat(micrometer.scrape())
                .contains("app_level{application=\"shop\"} 7.0", "orders_total{application=\"shop\"} 1.0");
    }

    private String scrape() {
        return ExpositionTest.write(registry, Exposition.Format.PROMETHEUS);
    }
}
