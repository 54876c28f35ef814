package dev.glasshive.core.observe.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.metrics.prometheus.RegistryCollector;
import dev.glasshive.testing.Scrape;
import dev.glasshive.worker.link.wire.Headers.Observed;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObservedFamiliesTest {
    private static final Duration INTERVAL = Duration.ofSeconds(30);
    private static final Duration LINGER = Duration.ofMinutes(6);

    private final ManualTimers timers = new ManualTimers();
    private final Map<String, ModelMetrics.Meters> models = new HashMap<>();
    private Telemetry telemetry;

    @TempDir
    Path folder;

    @AfterEach
    void close() {
        telemetry.close();
    }

    @Test
    void theBudgetHoldsAndNoValueIsLostAmongManyModels() throws IOException {
        start(3000);
        register("pinned", "metrics: {pinned: true}");
        for (int i = 0; i < 1000; i++) {
            register("m" + i, "");
        }
        for (int round = 1; round <= 5; round++) {
            models.keySet().forEach(model -> observe(model, "score", model.equals("m999") ? 1000 : 1));
            timers.advance(INTERVAL);

            assertThat(scrape().samples()).hasSizeLessThanOrEqualTo(3000);
            assertThat(scrape().sum("score_count")).isEqualTo(2000 * round);
        }
        assertThat(scrape().tally("score_count", "model")).containsKeys("pinned", "m999", "__other__");
    }

    @Test
    void namesAreLimitedByNumber() throws IOException {
        start(20_000);
        register("m", "");
        for (int i = 0; i <= ObservedFamilies.MAX_NAMES; i++) {
            observe("m", "n" + i, 1);
        }
        assertThat(scrape().samples())
                .filteredOn(sample -> sample.name().matches("n\\d+_count") && sample.value() == 1)
                .hasSize(ObservedFamilies.MAX_NAMES);
    }

    @Test
    void namesAreLimitedByTheBudget() throws IOException {
        start(1250);
        register("m", "metrics: {pinned: true}");
        for (int i = 0; i < ObservedFamilies.MAX_NAMES; i++) {
            observe("m", "n" + i, 1);
        }
        timers.advance(INTERVAL);

        assertThat(scrape().sum("n0_count")).isOne();
        assertThat(scrape().select("n63_count")).isEmpty();
        assertThat(scrape().samples()).hasSizeLessThanOrEqualTo(1250);
        assertThat(telemetry.registry().samplesNeeded()).isLessThanOrEqualTo(1250);
        assertThat(scrape().select("glasshive_model_loads_total", "model", "m")).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "glasshive_new",
                "jvm_threads",
                "process_start_time_seconds",
                "process_cpu_seconds",
                "batch_request_queue",
                "model_infer_request_success",
                "rows_count",
                "size",
                "tokens_total",
                "build_info",
                "two words"
            })
    void aNameThatAScraperCouldConfuseIsDropped(String name) throws IOException {
        start(20_000, "mlserver");
        register("m", "");
        observe("m", "rows", 1);
        observe("m", "size_sum", 1);
        List<String> before =
                scrape().samples().stream().map(Scrape.Sample::name).toList();

        observe("m", name, 1);

        assertThat(scrape().samples()).extracting(Scrape.Sample::name).isEqualTo(before);
        assertThat(new RegistryCollector(telemetry.registry()).collect()).isNotEmpty();
    }

    @Test
    void labelsFollowTheModelsSettingsAndTheDialect() throws IOException {
        start(20_000, "mlserver");
        register("plain", "");
        register("typed", "type: risk\nmetrics: {labels: [type, vmodel]}");
        observe("plain", "process_time", 1);
        observe("typed", "process_time", 1);

        assertThat(scrape().select("process_time_count"))
                .filteredOn(sample -> sample.value() == 1)
                .extracting(Scrape.Sample::labels)
                .containsExactlyInAnyOrder(Map.of("model", "plain", "model_name", "plain"), Map.of("type", "risk"));
    }

    @Test
    void aRemovedModelsLastValuesCountAndItsSeriesThenGo() throws IOException {
        start(20_000);
        register("m", "");
        observe("m", "score", 2);
        models.remove("m").close();
        observe("m", "score", 3);

        assertThat(scrape().value("score_count", "model", "m")).isEqualTo(5);
        timers.advance(LINGER.plus(INTERVAL));
        assertThat(scrape().select("score_count", "model", "m")).isEmpty();
    }

    private void start(int budget, String... dialects) {
        MetricsSettings settings = new MetricsSettings(
                List.of("model"),
                budget,
                List.of(),
                List.of(dialects),
                INTERVAL,
                LINGER,
                Optional.empty(),
                Optional.empty(),
                Duration.ZERO);
        telemetry = new Telemetry(settings, 1, false, List.of(), timers, Runnable::run);
        telemetry.routeRuntimeMetrics((name, version) -> Optional.ofNullable(models.get(name)));
        // A dialect reads these, which the ports declare.
        telemetry.kinds().httpRoutes().counter("glasshive_http_requests_total", "Requests.");
        telemetry.kinds().grpcStatuses().counter("glasshive_grpc_requests_total", "Calls.");
        telemetry.start();
    }

    private void register(String name, String yaml) throws IOException {
        Files.writeString(folder.resolve("model.yaml"), yaml);
        ModelSettings settings = ModelSettings.DEFAULTS.overriddenIn(folder, folder);
        ModelStats stats = new ModelStats(telemetry.historyBudget(), HistoryKey.ofModel("m"));
        models.put(name, telemetry.models().open(CallFixture.source(name, settings), "", stats));
    }

    private void observe(String model, String name, long times) {
        telemetry
                .observed()
                .add(Observed.newBuilder()
                        .setModel(model)
                        .setVersion("1")
                        .setName(name)
                        .addCounts(times)
                        .addAllCounts(Collections.nCopies(14, 0L))
                        .build());
    }

    private Scrape scrape() throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        telemetry.scrape(Exposition.negotiate(null, null), text);
        return Scrape.parse(text.toString(UTF_8));
    }
}
