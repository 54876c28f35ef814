package dev.glasshive.benchmarks;

import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.core.observe.metrics.RequestIds;
import dev.glasshive.core.observe.metrics.RequestMetrics;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.ModelSource;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Measures all that the server records for one unbatched request: the metrics, the model's history and the trend. */
@State(Scope.Thread)
public class RequestRecording {
    private static final int VARIANTS = 1024;

    /** With an id, the request also leaves an exemplar. */
    @Param({"false", "true"})
    public boolean withId;

    private final RequestIds ids = new RequestIds();
    private final SimulatedRequest[] requests = new SimulatedRequest[VARIANTS];
    private RequestMetrics metrics;
    private Attribution model;
    private SystemTimers timers;
    private long now;
    private int next;

    @Setup
    public void open() {
        timers = new SystemTimers();
        MetricsSettings exported = new MetricsSettings(
                List.of("model", "version", "vmodel"),
                20_000,
                List.of(),
                List.of(),
                Duration.ofSeconds(30),
                Duration.ofMinutes(6),
                Optional.empty(),
                Optional.empty(),
                Duration.ZERO);
        Telemetry telemetry = new Telemetry(exported, 1, false, List.of(), timers, Runnable::run);
        metrics = telemetry.requests();
        ModelSource source = new ModelSource(
                "m", 1, "1", Path.of("m.onnx"), "m.onnx", "onnx", ModelSettings.DEFAULTS, null, false, null);
        model = telemetry
                .models()
                .open(source, "", new ModelStats(telemetry.historyBudget(), HistoryKey.ofModel("m")))
                .attribution();
        ids.setRequestId(withId ? "5b1f0a52-6c0e-4d6b-9f43-0d1c3f7a8e21" : null);
    }

    /** Each iteration falls in a later second, so that the history advances as it does in a server. */
    @Setup(Level.Iteration)
    public void makeRequests() {
        Random random = new Random(1);
        now = timers.nanoTime();
        Arrays.setAll(requests, i -> SimulatedRequest.endingAt(now, random, Outcome.OK, ids.best()));
    }

    @TearDown
    public void close() {
        timers.close();
    }

    @Benchmark
    public void recordRequest() {
        SimulatedRequest request = requests[next++ % VARIANTS];
        model.stats().addRun(now, 10_000);
        metrics.record(model, request, ids);
        next &= Integer.MAX_VALUE;
    }
}
