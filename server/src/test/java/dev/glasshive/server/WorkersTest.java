package dev.glasshive.server;

import static dev.glasshive.inference.DataType.BOOL;
import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.longs;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WorkersTest extends WorkersTestBase {
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4})
    void totalsAreTheSameWithAnyNumberOfWorkers(int workers) {
        server.with("lookup", Models.lookup(), "batching: off").withFile("broken.onnx", "");
        start(workers);
        Stream.of(0, 1, 2, 7)
                .map(index -> server.rest.inferLater("lookup", longs(index)))
                .toList()
                .forEach(CompletableFuture::join);
        server.rest.infer("lookup", longs(0, 1));
        server.rest.infer("lookup", "{}");
        server.rest.infer("broken", longs(0));
        server.rest.infer("good", TestServer.row(1));
        Await.value(
                () -> server.ops.scrape().tally("scripted_replicas", "model").keySet(), Set.of("lookup", "good"));
        server.unload("lookup");

        assertThat(outcomes()).isEqualTo(Map.of("ok", 5.0, "runtime_error", 1.0, "invalid", 1.0, "load_failed", 1.0));
        Await.value(() -> server.ops.scrape().tally("scripted_replicas", "model"), Map.of("good", 1.0));
        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("scripted_rows_total", "model")).isEqualTo(Map.of("lookup", 6.0, "good", 1.0));
        assertThat(scrape.value("scripted_bytes_bucket", "model", "lookup", "le", "8.0"))
                .isEqualTo(4);
        assertThat(scrape.sum("glasshive_model_batch_rows_sum")).isEqualTo(6);
        assertThat(scrape.value("glasshive_worker_processes", "state", "ready")).isEqualTo(workers);
    }

    /** A second runtime, which no model of the repository names. */
    public static final class OtherRuntime implements ModelRuntime {
        @Override
        public String platform() {
            return "other";
        }

        @Override
        public LoadedModel load(Path file, ModelContext context) throws ModelException {
            throw new ModelException("the wrong runtime was chosen");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aModelIsServedByTheRuntimeThatItsSourceNames(int workers) {
        start(workers, Map.of("a", new OtherRuntime(), Runtimes.ONNX, new ScriptedRuntime(), "z", new OtherRuntime()));

        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.rest.get("/v2/models/good").json().path("platform").asText())
                .isEqualTo("onnx_onnxv1");
        Await.value(() -> server.ops.scrape().sum("scripted_rows_total", "model", "good"), 1.0);
    }

    @Test
    void aModelWhoseRuntimeIsAbsentFailsToLoadAndSaysSo() {
        start(0, Map.of("other", new OtherRuntime()));

        assertRefused(server.rest.infer("good", TestServer.row(1)), 503, "needs the runtime 'onnx'", "only 'other'");
    }

    @Test
    void bothEndsOfTheLinkAgreeAndTheStagesAddUp() throws Exception {
        start(1);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            traffic.flow();
            assertThat(traffic.finish()).isEqualTo(server.requests("ok"));
        }

        Scrape scrape = Await.until(
                server.ops::scrape,
                now -> link(now, "sent_bytes", "server") == link(now, "received_bytes", "worker-0")
                        && link(now, "received_bytes", "server") == link(now, "sent_bytes", "worker-0"));
        assertThat(link(scrape, "calls", "worker-0"))
                .isEqualTo(link(scrape, "calls", "server"))
                .isPositive();
        assertThat(scrape.sum("glasshive_rpc_errors_total") + scrape.sum("glasshive_rpc_server_active_calls"))
                .isZero();
        assertThat(scrape.value("glasshive_rpc_slot_wait_seconds_count", "agent", "worker-0"))
                .isEqualTo(scrape.value("glasshive_worker_queue_length_count"));
        assertThat(scrape.tally("glasshive_stage_duration_seconds_sum", "stage"))
                .containsKeys("worker_queue", "transport", "compute");
        assertThat(scrape.sum("glasshive_stage_duration_seconds_sum"))
                .isCloseTo(scrape.value("glasshive_request_duration_seconds_sum"), within(1e-6));
        assertThat(scrape.value("glasshive_worker_resident_memory_bytes")).isGreaterThan(20e6);
        assertThat(scrape.value("glasshive_worker_cpu_seconds_total")).isPositive();
        assertThat(worker(0).path("model_names").toString()).isEqualTo(json("['good']"));
        assertThat(worker(0).path("agent").fieldNames())
                .toIterable()
                .hasSize(6)
                .contains("agent.slot_average_wait_time_us");
    }

    @Test
    void everyTypeAndEveryPartOfASignatureCrossesTheLink() {
        Stream.of(DataType.values()).forEach(type -> server.with(type.name(), Models.identity(type)));
        server.with(
                "labels",
                new OnnxGraph()
                        .input("x", FP32, ANY, 2)
                        .node("ZipMap", "x", "y", "classlabels_int64s", List.of(-4L, 5L))
                        .mapsOutput("y", INT64));
        start(1);
        for (DataType type : DataType.values()) {
            String data = type == BOOL
                    ? "[true,false]"
                    : type == BYTES ? json("['','🐝']") : type.isFloatingPoint() ? "[0.5,2.0]" : "[1,2]";
            assertThat(server.rest
                            .infer(type.name(), input(type, "[1,2]", data))
                            .data())
                    .isEqualTo(data);
            assertThat(server.rest.infer(type.name(), input(type, "[0]", "[]")).data())
                    .isEqualTo("[]");
        }
        assertThat(server.rest.get("/v2/models/labels").text()).contains("[-1,2]", "[-4,5]");
    }

    @Test
    void anOversizedOutputFailsItsRequestAndNotTheLink() {
        server.maxBuffered = 1 << 20;
        server.with(
                "grow",
                new OnnxGraph()
                        .input("x", INT64, 1)
                        .node("ConstantOfShape", "x", "y")
                        .output("y", FP32, ANY));
        start(1);

        assertRefused(server.rest.infer("grow", longs(1 << 20)), 500, "over the limit of 1048576");
        assertThat(server.rest.infer("grow", longs(20_000)).json().at("/outputs/0/data"))
                .hasSize(20_000);
        assertThat(restarts()).isZero();
    }

    @Test
    void aModelLoadsOnOneWorkerAndSpreadsWhenItsRequestsKeepWaiting() throws IOException {
        server.with("slow", Models.times(3), "batching: off").with("paired", Models.times(4), "replicas: 2");
        start(2);
        for (int i = 0; i < 20; i++) {
            server.rest.infer("slow", TestServer.row(i));
            server.rest.infer("good", TestServer.row(i));
        }
        assertThat(List.of(holders("slow"), holders("good"))).containsExactlyInAnyOrder("[0]", "[1]");

        set("slow", "hold");
        List<CompletableFuture<Rest.Reply>> replies = Stream.of(1, 2)
                .map(value -> server.rest.inferLater("slow", TestServer.row(value)))
                .toList();
        awaitHeld("slow", 2);
        assertThat(server.ops.scrape().tally("glasshive_worker_queue_depth", "worker"))
                .isEqualTo(Map.of("0", 1.0, "1", 1.0));
        assertThat(server.ops.scrape().value("glasshive_worker_queue_oldest_seconds", "worker", "0"))
                .isPositive();
        unset("slow", "hold");
        assertThat(data(replies.stream().map(CompletableFuture::join).toList())).containsExactly("[3.0]", "[6.0]");

        server.rest.infer("paired", TestServer.row(1));
        Await.value(() -> holders("paired"), "[0,1]");

        Await.until(
                () -> {
                    timers.skip(Duration.ofSeconds(30));
                    return holders("slow");
                },
                ids -> ids.length() == "[0]".length());
        assertThat(server.history("slow")).containsExactly("placed", "loaded", "placed", "loaded", "unloaded");
        assertThat(holders("paired")).isEqualTo("[0,1]");
        assertThat(server.rest.infer("slow", TestServer.row(1)).data()).isEqualTo("[3.0]");
    }

    @Test
    void aModelThatCannotKeepItsReplicasIsEvictedWhole() {
        server.memory = 250L << 30;
        server.with("paired", Models.times(4), "replicas: 2", "memory: 100g")
                .with("other", Models.times(5), "memory: 100g");
        start(2);
        server.rest.infer("paired", TestServer.row(1));
        Await.value(() -> holders("paired"), "[0,1]");

        assertThat(server.rest.infer("other", TestServer.row(1)).data()).isEqualTo("[5.0]");

        assertThat(server.state("paired")).isEqualTo("cold");
        assertThat(server.ops.scrape().value("glasshive_model_evictions_total", "model", "paired"))
                .isEqualTo(2);
    }

    @Test
    void aBatchGoesToTheLeastLoadedHolder() throws IOException {
        server.threads = 4;
        server.with("paired", Models.times(4), "replicas: 2", "batching: off");
        start(2);
        server.load("paired");
        Await.value(() -> holders("paired"), "[0,1]");
        set("paired", "hold");
        IntStream.range(0, 4).forEach(value -> server.rest.inferLater("paired", TestServer.row(value)));
        awaitHeld("paired", 4);

        assertThat(server.ops.scrape().tally("glasshive_worker_queue_depth", "worker"))
                .isEqualTo(Map.of("0", 2.0, "1", 2.0));
        unset("paired", "hold");
    }

    @Test
    void aReplicaOfAChangedFileIsNotServedBesideTheOldOne() throws IOException {
        server.with("slow", Models.times(3), "batching: off");
        start(2);
        server.load("slow");
        server.with("slow", Models.times(5));
        set("slow", "hold");
        List<CompletableFuture<Rest.Reply>> replies = Stream.of(1, 2)
                .map(value -> server.rest.inferLater("slow", TestServer.row(value)))
                .toList();
        Await.until(server.log::toString, log -> log.contains("its file has changed"));
        unset("slow", "hold");

        assertThat(data(replies.stream().map(CompletableFuture::join).toList())).containsExactly("[3.0]", "[6.0]");
    }

    @Test
    void aLoadHoldsUpNoOtherModelAndWhatAWorkerSaysIsInTheLog() throws IOException {
        server.with("late", Models.times(3));
        set("late", "hold-load");
        set("late", "talk");
        start(1);
        CompletableFuture<Rest.Reply> late = server.rest.inferLater("late", TestServer.row(1));
        awaitHeld("late", 1);

        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
        Await.value(() -> server.ops.scrape().sum("glasshive_rpc_server_active_async_calls"), 1.0);
        unset("late", "hold-load");
        assertThat(late.join().data()).isEqualTo("[3.0]");
        Await.until(server.log::toString, log -> log.contains("worker 0: hello from inside"));
        assertThat(server.log).contains("model 'late' version 1: a warning from inside");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aRunIsTerminatedWhenItsCallerHasExpiredOrLeft(int workers) throws IOException {
        server.with("endless", Models.looping()).with("hurried", Models.looping(), "timeout: 300ms");
        start(workers);
        server.load("hurried");
        assertThat(server.rest.infer("endless", longs(3)).data()).isEqualTo("[3]");

        assertRefused(server.rest.infer("hurried", longs(Long.MAX_VALUE)), 504, "compute");
        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
        try (Socket leaver = new Socket(
                InetAddress.getLoopbackAddress(), server.running.ports().http())) {
            String body = longs(Long.MAX_VALUE);
            leaver.getOutputStream()
                    .write(("POST /v2/models/endless/infer HTTP/1.1\r\nContent-Length: " + body.length() + "\r\n\r\n"
                                    + body)
                            .getBytes(UTF_8));
            Await.value(() -> server.ops.scrape().sum("scripted_rows_total", "model", "endless"), 2.0);
        }

        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
        assertThat(outcomes()).isEqualTo(Map.of("ok", 3.0, "deadline", 1.0, "cancelled", 1.0));
        assertThat(server.ops.scrape().sum("glasshive_rpc_timeouts_total", "agent", "server"))
                .isEqualTo(workers);
        assertThat(restarts()).isZero();
    }

    @Test
    void aWorkerThatCannotStartStopsTheServerWithItsOutput() {
        server.workers = new WorkerSettings(2, grace, List.of("-XX:+NoSuchOption"), List.of(), Optional.empty());

        assertThatThrownBy(() -> server.start(new ScriptedRuntime(), timers))
                .hasMessageContainingAll("exited with status 1", "NoSuchOption");
    }

    private String holders(String model) {
        return server.report(model).path("workers").toString();
    }

    private static double link(Scrape scrape, String figure, String agent) {
        return scrape.sum("glasshive_rpc_" + figure + "_total", "agent", agent);
    }
}
