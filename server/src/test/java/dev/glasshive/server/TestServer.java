package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Rest.input;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc.GRPCInferenceServiceBlockingStub;
import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.core.config.FrameworkSettings;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.RunSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.config.YamlMapping;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.RunMemory;
import dev.glasshive.worker.host.Runtimes;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A real server on loopback, with a manual clock. Closing it checks that nothing has leaked. */
final class TestServer implements AutoCloseable {
    private static final Duration SCRAPE_INTERVAL = Duration.ofSeconds(30);
    static final Duration HEARTBEAT_INTERVAL = Duration.ofSeconds(15);
    static final Duration CLIENT_TIMEOUT = Duration.ofSeconds(17);
    static final Path NATIVE = Path.of("target/native");

    private static final Duration POLL_INTERVAL = Duration.ofSeconds(7);
    private static final String BLOCKER = "blocker";

    final ManualTimers timers = new ManualTimers();
    final WatchedRuntime runtime;
    final List<String> log = new CopyOnWriteArrayList<>();

    // Settings, to be changed before start.
    WorkerSettings workers = new WorkerSettings(0, Duration.ofSeconds(5), List.of(), List.of(), Optional.of(NATIVE));
    int threads = 1;

    /** None, so that {@link #stall} holds up every model however far the clock moves. */
    int spareThreads;

    Optional<RunMemory> runMemory = Optional.empty();
    int maxRequestSize = 64 << 20;
    long maxBuffered = 256 << 20;
    String labels = "model,version,vmodel";
    int budget = 20_000;
    String perModel = "none";
    boolean lean;
    String dialects = "none";
    String otlpEndpoint = "none";
    TraceSettings traces = TraceSettings.NONE;
    ConnectionSettings connections = connections(10_000, Duration.ofSeconds(620), Optional.empty());
    long memory = 1L << 40;
    long historyBytes;
    boolean watching;
    RepositorySource files;
    Optional<String> modelName = Optional.empty();
    OptionalLong maxPushBytes = OptionalLong.empty();
    Optional<Path> accessLog = Optional.empty();
    Duration accessLogSlowerThan = Duration.ZERO;
    AccessSettings access = AccessSettings.DEFAULTS;
    Optional<Path> plugins = Optional.empty();
    Map<String, Integer> weights = Map.of();
    /** Set by a test that leaves something failing, whose next attempt has an alarm. */
    boolean retrying;

    GlasshiveServer running;
    Rest rest;
    Rest ops;
    ManagedChannel channel;

    private boolean manual;
    private final Path repository;
    private final Path state;
    private final ch.qos.logback.classic.Logger root =
            (ch.qos.logback.classic.Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    private final AppenderBase<ILoggingEvent> recorder = new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
            log.add(event.getFormattedMessage());
        }
    };

    TestServer(Path repository, Path state) {
        this.repository = repository;
        this.state = state;
        files = new FolderSource(repository);
        runtime = new WatchedRuntime(repository);
        recorder.start();
        root.addAppender(recorder);
    }

    /** Writes {@code NAME/model.onnx}, and {@code model.yaml} if there are lines for it. */
    TestServer with(String name, OnnxGraph model, String... settings) {
        model.write(repository.resolve(name).resolve("model.onnx"));
        return settings.length == 0 ? this : withFile(name + "/model.yaml", String.join("\n", settings));
    }

    TestServer withFile(String path, String content) {
        try {
            Files.createDirectories(repository.resolve(path).getParent());
            Files.writeString(repository.resolve(path), content);
            return this;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Adds the model with which {@link #stall} takes the only compute slot. */
    TestServer withBlocker() {
        return with(BLOCKER, Models.times(1));
    }

    TestServer start() {
        return start(runtime, timers);
    }

    TestServer start(ModelRuntime onnx, Timers clock) {
        return start(Runtimes.of(Map.of(Runtimes.ONNX, onnx)), clock);
    }

    TestServer start(Runtimes chosen, Timers clock) {
        manual = clock == timers;
        MetricsSettings metrics = new MetricsSettings(
                MetricsSettings.readLabels(labels),
                budget,
                MetricsSettings.readFamilies(perModel),
                lean,
                MetricsSettings.readDialects(dialects),
                SCRAPE_INTERVAL,
                Duration.ofMinutes(6),
                MetricsSettings.readEndpoint(otlpEndpoint),
                accessLog,
                accessLogSlowerThan,
                traces,
                Optional.of("test-node"));
        YamlMapping file =
                YamlMapping.read(repository, repository, "glasshive", List.of(Quotas.KEY, ModelDefaults.KEY));
        ServerSettings settings = new ServerSettings(
                repository,
                "127.0.0.1",
                0,
                0,
                0,
                workers,
                threads,
                new RunSettings(2, spareThreads, runMemory),
                maxRequestSize,
                maxBuffered,
                Duration.ofSeconds(60),
                connections,
                metrics,
                new ResidencySettings(
                        memory,
                        watching ? POLL_INTERVAL : Duration.ZERO,
                        plugins,
                        weights,
                        ModelDefaults.read(file, repository, modelName.isPresent()),
                        modelName,
                        maxPushBytes),
                new StateSettings(state, true, historyBytes),
                new FrameworkSettings(HEARTBEAT_INTERVAL, Quotas.read(file)),
                access,
                Optional.empty());
        try {
            running = GlasshiveServer.start(settings, files, chosen, clock);
        } catch (ModelException e) {
            throw new IllegalStateException(e.getMessage(), e);
        }
        rest = new Rest(running.ports().http());
        ops = new Rest(running.ports().ops());
        channel = NettyChannelBuilder.forAddress("127.0.0.1", running.ports().grpc())
                .usePlaintext()
                .proxyDetector(address -> null)
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .build();
        return this;
    }

    GRPCInferenceServiceBlockingStub grpc() {
        return GRPCInferenceServiceGrpc.newBlockingStub(channel);
    }

    RawHttp connect() throws IOException {
        return new RawHttp(running.ports().http());
    }

    static ConnectionSettings connections(int most, Duration idle, Optional<Duration> grpcAge) {
        return new ConnectionSettings(most, 32 << 10, idle, CLIENT_TIMEOUT, Duration.ofMinutes(1), grpcAge, false);
    }

    /** A request with one row of one float. */
    static String row(double value) {
        return input(FP32, "[1,1]", "[" + value + "]");
    }

    Reply load(String model) {
        return rest.post("/v2/repository/models/" + model + "/load", "");
    }

    Reply unload(String model) {
        return rest.post("/v2/repository/models/" + model + "/unload", "");
    }

    JsonNode report(String model) {
        return ops.get("/api/v1/models/" + model).json();
    }

    double requests(String outcome) {
        return ops.scrape().value("glasshive_requests_total", "outcome", outcome);
    }

    double depth(String model) {
        return ops.scrape().sum("glasshive_model_batch_queue_depth", "model", model);
    }

    /** While no request is under way: lets scrape intervals pass, and the metrics take their steps. */
    void passIntervals(int count) {
        pass(SCRAPE_INTERVAL, count);
    }

    /** While no request is under way: lets time pass in steps, each once the periodic work before it has ended. */
    void pass(Duration step, int count) {
        for (int i = 0; i < count; i++) {
            timers.advance(step);
            awaitOnlyStandingAlarms();
            running.history.ifPresent(history -> history.settled().join());
        }
    }

    /** Lets time pass, and returns once the detector has scanned what came before. */
    void scanForIncidents(int times) {
        for (int i = 0; i < times; i++) {
            timers.advance(Duration.ofMillis(2500));
            awaitScans();
        }
    }

    void awaitRollouts() {
        running.models.rollouts.settled().join();
    }

    void awaitScans() {
        running.reports.detector().settled().join();
    }

    /** The incidents of the last hour, each as its culprit, its cause, and "ended" if it has. */
    List<String> incidents() {
        return ops.get("/api/v1/incidents")
                .json()
                .path("incidents")
                .valueStream()
                .map(incident -> incident.path("model").asText() + " "
                        + incident.path("cause").asText()
                        + (incident.path("ongoing").asBoolean() ? "" : " ended"))
                .toList();
    }

    /** Returns when the repository has been looked at so often. What that starts may still be under way. */
    void look(int times) {
        for (int i = 0; i < times; i++) {
            timers.advance(POLL_INTERVAL);
            Await.value(() -> timers.hasAlarmIn(POLL_INTERVAL), true);
        }
    }

    /** Lets looks at the repository pass until something has come about. */
    <T> void lookUntil(Callable<T> actual, T expected) {
        Await.value(
                () -> {
                    look(1);
                    return actual.call();
                },
                expected);
    }

    String state(String model) {
        return report(model).path("state").asText();
    }

    /** Each event as its kind, and then for whom room was made. */
    List<String> history(String model) {
        return report(model)
                .path("history")
                .valueStream()
                .map(event -> (event.path("event").asText() + " "
                                + event.path("for_model").asText())
                        .strip())
                .toList();
    }

    /** The fields are written with single quotes. */
    Reply setVModel(String name, String fields) {
        return ops.send("PUT", "/api/v1/vmodels/" + name, Rest.json("{" + fields + "}"));
    }

    JsonNode vmodel(String name) {
        return ops.get("/api/v1/vmodels/" + name).json();
    }

    /** Takes the compute slot until the gate is opened. */
    Gate stall() {
        Gate gate = runtime.holdRuns(BLOCKER);
        rest.inferLater(BLOCKER, row(0));
        gate.awaitArrivals(1);
        return gate;
    }

    /** Returns once a run that was due, such as a check, is over. The first turn may overtake it; the second cannot. */
    void settle() {
        stall().open();
        stall().open();
    }

    /** Sends requests that will have to wait, each once the one before is in the queue. */
    List<CompletableFuture<Reply>> enqueue(String model, String... bodies) {
        List<CompletableFuture<Reply>> replies = new ArrayList<>();
        double depth = depth(model);
        for (String body : bodies) {
            replies.add(rest.inferLater(model, body));
            Await.value(() -> depth(model), ++depth);
        }
        return replies;
    }

    /** The replies to requests that met in the queue of a loaded model. */
    List<Reply> together(String model, String... bodies) {
        assertThat(rest.get("/v2/models/" + model).status()).isEqualTo(200);
        Gate gate = stall();
        List<CompletableFuture<Reply>> replies = enqueue(model, bodies);
        gate.open();
        return replies.stream().map(CompletableFuture::join).toList();
    }

    @Override
    public void close() {
        runtime.openAll();
        try {
            if (running != null) {
                checkNothingIsHeld();
            }
        } finally {
            root.detachAppender(recorder);
        }
        assertThat(log).noneMatch(line -> line.contains("unforeseen") || line.contains("LEAK"));
    }

    private void awaitOnlyStandingAlarms() {
        // The metrics' steps and the trend's, the measuring of memory, the scans for incidents, the next look, and the
        // check of the credentials.
        boolean reloading = access.adminTokenFile().or(access::callersFile).isPresent();
        Await.value(timers::pendingAlarms, (watching ? 5 : 4) + (historyBytes > 0 ? 1 : 0) + (reloading ? 1 : 0));
    }

    private void checkNothingIsHeld() {
        try {
            Await.value(() -> ops.scrape().value("glasshive_requests_outstanding"), 0.0);
            Await.value(() -> ops.scrape().value("glasshive_buffered_bytes"), 0.0);
            assertThat(ops.scrape().sum("glasshive_model_batch_queue_depth")).isZero();
            Await.value(() -> ops.scrape().sum("glasshive_worker_queue_depth"), 0.0);
            Await.value(() -> ops.scrape().sum("glasshive_rpc_client_active_calls"), 0.0);
            Await.until(
                    ops::scrape,
                    scrape -> scrape.value("glasshive_models_loaded") > 0
                            || scrape.sum("glasshive_model_memory_bytes") == 0);
            if (manual && !retrying) {
                // An active rollout keeps an alarm until it is closed.
                running.models.rollouts.close();
                awaitOnlyStandingAlarms();
            }
        } finally {
            channel.shutdownNow();
            running.close();
            files.close();
        }
        Await.value(runtime::inMemory, 0);
    }
}
