package dev.glasshive.core.observe.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.VModelHistories;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Series;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelMetricsTest {
    private static final MetricsSettings SETTINGS = new MetricsSettings(
            List.of("model", "version", "vmodel"),
            10_000,
            List.of(),
            List.of(),
            Duration.ofSeconds(30),
            Duration.ofMinutes(6),
            Optional.empty(),
            Optional.empty(),
            Duration.ZERO);

    private final ManualTimers timers = new ManualTimers();
    private final AtomicReference<Runnable> atNextClockReading = new AtomicReference<>(() -> {});
    private final Registry registry = Registry.builder()
            .budget(SETTINGS.budget())
            .withoutThread()
            .clock(new Clock() {
                @Override
                public long nanoTime() {
                    atNextClockReading.getAndSet(() -> {}).run();
                    return timers.nanoTime();
                }

                @Override
                public long epochMillis() {
                    return timers.epochMillis();
                }
            })
            .build();
    private final List<BooleanSupplier> unnamedChecks = new ArrayList<>();
    private final MetricKinds kinds = MetricKinds.of(registry, SETTINGS);
    private final Counter calls = kinds.models().counter("calls_total", "Calls.");
    private final ModelMetrics metrics = new ModelMetrics(
            kinds,
            new Dialects(List.of(), kinds::at),
            new ObjectiveMetrics(kinds),
            timers,
            new VModelHistories(new HistoryBudget(timers)),
            (source, isUnnamed) -> {
                assertThat(isUnnamed.getAsBoolean()).isTrue();
                unnamedChecks.add(isUnnamed);
            });

    @Test
    void nothingWaitsForTheBudgetsLock() {
        ModelMetrics.Meters meters = open(1, "v1");
        ModelMetrics.Meters leaving = open(2, "v2");

        whileTheBudgetIsLocked(() -> {
            calls.add(meters.attribution("stable").scope(), 1);
            meters.closeAliases(List.of("stable"));
            calls.add(meters.attribution("stable").scope(), 2);
            calls.add(open(3, "v3").attribution().scope(), 4);
            leaving.close();
        });

        assertThat(shown()).isEqualTo(Map.of("m/v1/stable", 3.0, "m/v3/", 4.0));
    }

    @Test
    void aModelThatIsAlwaysNamedAndOpensDuringAScrapeTurnsOutToHaveItsName(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("model.yaml"), "metrics: {pinned: true}");
        ModelSettings settings = ModelSettings.DEFAULTS.overriddenIn(folder, folder);
        ModelSource source =
                new ModelSource("m", 1, "1", Path.of("m.onnx"), "m.onnx", "onnx", settings, null, false, null);

        whileTheBudgetIsLocked(
                () -> metrics.open(source, "", new ModelStats(new HistoryBudget(timers), HistoryKey.ofModel("m")))
                        .attribution("stable"));

        assertThat(unnamedChecks).hasSize(2).noneMatch(BooleanSupplier::getAsBoolean);
    }

    @Test
    void aVersionKeepsItsScopesWhenItsPositionChanges() {
        ModelMetrics.Meters meters = open(1, "v1.1.0");
        Attribution direct = meters.attribution();
        Attribution aliased = meters.attribution("stable");

        meters.follow(source(2, "v1.1.0"), "");
        calls.add(open(1, "v1.0.0").attribution().scope(), 1);
        calls.add(meters.attribution().scope(), 2);

        assertThat(meters.attribution()).isSameAs(direct);
        assertThat(meters.attribution("stable")).isSameAs(aliased);
        assertThat(shown()).isEqualTo(Map.of("m/v1.0.0/", 1.0, "m/v1.1.0/", 2.0));
    }

    /** Runs the action on another thread. A scope reads the clock as it joins, under the lock that a snapshot holds. */
    private void whileTheBudgetIsLocked(Runnable action) {
        atNextClockReading.set(() -> CompletableFuture.runAsync(action)
                .orTimeout(10, TimeUnit.SECONDS)
                .join());
        registry.kind("other").open("any");
    }

    private ModelMetrics.Meters open(long position, String label) {
        return metrics.open(
                source(position, label), "", new ModelStats(new HistoryBudget(timers), HistoryKey.ofModel("m")));
    }

    private static ModelSource source(long position, String label) {
        return new ModelSource(
                "m", position, label, Path.of("m.onnx"), "m.onnx", "onnx", ModelSettings.DEFAULTS, null, false, null);
    }

    /** The series of {@code calls} that are above 0. */
    private Map<String, Double> shown() {
        return registry.snapshot().stream()
                .filter(family -> family.name().equals("calls_total"))
                .flatMap(family -> family.series().stream())
                .filter(series -> series.value() > 0)
                .collect(Collectors.toMap(
                        series -> SETTINGS.labels().stream()
                                .map(series.entityLabels()::get)
                                .collect(Collectors.joining("/")),
                        Series::value));
    }
}
