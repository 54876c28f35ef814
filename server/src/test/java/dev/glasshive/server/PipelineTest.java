package dev.glasshive.server;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pipelines in {@code model.yaml}, and Triton's ensembles. The model {@code xN} multiplies by N. */
class PipelineTest extends ServerTestBase {
    private static final String ENSEMBLE = """
            platform: "ensemble"
            max_batch_size: 4
            input [{ name: "IN", data_type: TYPE_FP32, dims: [2] }]
            output [{ name: "OUT", data_type: TYPE_FP32, dims: [2], label_filename: "labels.txt" }]
            ensemble_scheduling { step [
              { model_name: "x3" model_version: -1 input_map { key: "x" value: "half" } output_map { key: "y" value: "OUT" } },
              { model_name: "x2" model_version: 1 input_map { key: "x" value: "IN" } output_map { key: "y" value: "half" } }
            ] }
            """;

    @BeforeEach
    void addMembers() {
        server.with("x2", Models.times(2)).with("x3", Models.times(3));
    }

    @Test
    void aMemberMayBeAModelAVmodelOrAPipelineAndTheServerCountsTheRequestOnce() {
        chain("inner", "x2", "x3");
        chain("outer", "inner", "alias").start().setVModel("alias", "'target': 'x2'");

        assertThat(server.rest.infer("outer", row(1)).data()).isEqualTo("[12.0]");
        assertThat(server.grpc()
                        .modelInfer(GrpcRequests.row("outer", 2))
                        .getOutputs(0)
                        .getName())
                .isEqualTo("t2");

        Scrape scrape = server.ops.scrape();
        assertThat(Stream.of("outer", "inner", "x2", "x3")
                        .map(model -> scrape.sum("glasshive_model_requests_total", "model", model)))
                .containsExactly(2.0, 2.0, 4.0, 2.0);
        assertThat(List.of(
                        scrape.sum("glasshive_requests_total"),
                        scrape.value("glasshive_request_duration_seconds_count"),
                        scrape.value("glasshive_stage_duration_seconds_count", "stage", "compute")))
                .containsOnly(2.0);
        assertThat(server.rest.get("/v2/models/outer").text()).contains("\"ensemble\"", "\"t0\"", "\"t2\"", "FP32");
        assertThat(server.report("outer").path("runtime").asText() + " " + server.state("outer"))
                .isEqualTo("pipeline loaded");
    }

    @Test
    void branchesRunAtOnceAndOnlyThoseThatTheOutputsNeed() {
        server.threads = 2;
        branches().start().load("p");
        Gate two = server.runtime.holdRuns("x2");
        Gate three = server.runtime.holdRuns("x3");

        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("p", row(1));
        two.awaitArrivals(1);
        three.awaitArrivals(1);
        two.open();
        three.open();

        assertThat(reply.join().json().findValues("data")).hasToString("[[2.0], [3.0]]");
        assertThat(server.rest
                        .infer("p", row(1).replace("]}]}", "]}],\"outputs\":[{\"name\":\"b\"}]}"))
                        .data())
                .isEqualTo("[3.0]");
        assertThat(server.report("x2").at("/requests/ok").asInt()).isOne();
    }

    @Test
    void aStepSharesARunWithTheMembersOtherCallers() {
        chain("p", "x2")
                .withFile("x2/model.yaml", "batching: on")
                .withBlocker()
                .start()
                .load("p");
        Gate gate = server.stall();
        List<CompletableFuture<Rest.Reply>> replies =
                List.of(server.rest.inferLater("p", row(1)), server.rest.inferLater("x2", row(5)));
        Await.value(() -> server.depth("x2"), 2.0);
        gate.open();

        assertThat(replies.stream().map(reply -> reply.join().data())).containsExactly("[2.0]", "[10.0]");
        assertThat(server.rest
                        .get("/v2/models/x2/stats")
                        .json()
                        .findPath("execution_count")
                        .asInt())
                .isOne();
    }

    @Test
    void membersThatDoNotFitInMemoryTogetherTakeTurns() {
        server.memory = 3 << 20;
        chain("p", "x2", "x3", "x2")
                .withFile("x2/model.yaml", "memory: 2m")
                .withFile("x3/model.yaml", "memory: 2m")
                .start();

        List<CompletableFuture<Rest.Reply>> replies = IntStream.range(0, 8)
                .mapToObj(i -> server.rest.inferLater("p", row(1)))
                .toList();

        assertThat(replies).allMatch(reply -> reply.join().data().equals("[12.0]"));
    }

    @Test
    void coldMembersLoadSideBySide() {
        chain("p", "x2", "x3").start();
        Gate first = server.runtime.holdLoads("x2");

        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("p", row(1));
        Await.value(() -> server.state("x3"), "loaded");
        first.open();

        assertThat(reply.join().data()).isEqualTo("[6.0]");
    }

    @Test
    void theDeadlineIsTheWholeRequestsAndEndsTheStepThatRuns() {
        chain("p", "x2", "x3")
                .withFile("p/model.yaml", steps("x2", "x3") + "timeout: 2s")
                .start()
                .load("p");
        Gate gate = server.runtime.holdRuns("x3");
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("p", row(1));
        gate.awaitArrivals(1);

        server.timers.advance(Duration.ofSeconds(2));

        assertRefused(reply.join(), 504, "the deadline of 2s passed in step 2 ('x3')");
        assertThat(server.report("x3").at("/requests/deadline").asInt()).isOne();
        assertThat(server.report("p").at("/stage_seconds/compute").asDouble()).isEqualTo(2);
    }

    @Test
    void aCallerWhoLeavesCancelsTheStepsAndADrainDoesNot() throws IOException {
        chain("p", "x2", "x3").start().load("p");
        Gate gate = server.runtime.holdRuns("x2");
        try (RawHttp leaves = server.connect()) {
            leaves.send(RawHttp.request("p", row(1)));
            gate.awaitArrivals(1);
        }
        Await.value(() -> server.report("x2").at("/requests/cancelled").asInt(), 1);

        CompletableFuture<Rest.Reply> accepted = server.rest.inferLater("p", row(1));
        Await.value(() -> server.depth("x2"), 1.0);
        server.running.drain();
        gate.open();

        assertThat(accepted.join().data()).isEqualTo("[6.0]");
        assertThat(server.report("x3").at("/requests/ok").asInt()).isOne();
    }

    @Test
    void aFailureNamesItsStepAndIsTheCallersOnlyIfItsOwnInputIsAtFault() {
        server.with(
                "four",
                new OnnxGraph()
                        .input("x", DataType.FP32, OnnxGraph.ANY, 4)
                        .output("y", DataType.FP32, OnnxGraph.ANY, 4)
                        .node("Identity", "x", "y"));
        chain("first", "four");
        server.with(
                "sum",
                new OnnxGraph()
                        .input("a", DataType.FP32, OnnxGraph.ANY, 1)
                        .input("b", DataType.FP32, OnnxGraph.ANY, 4)
                        .output("y", DataType.FP32, OnnxGraph.ANY, 4)
                        .node("Add", "a b", "y"));
        server.withFile("mixed/model.yaml", steps("x2") + "  - {model: sum, inputs: {a: t0, b: t1}, outputs: {y: y}}");
        chain("second", "x2", "four").start();

        assertRefused(server.rest.infer("first", row(1)), 400, "step 1 ('four'): ", "shape");
        assertRefused(server.rest.infer("second", row(1)), 500, "step 2 ('four'): ", "shape");
        assertRefused(server.rest.infer("mixed", row(1)), 500, "step 2 ('sum'): input 'b'");
        assertRefused(server.rest.infer("second", "{\"inputs\": []}"), 400, "'t0'", "missing");
        server.unload("x2");
        assertRefused(server.rest.infer("second", row(1)), 503, "step 1 ('x2'): ", "unloaded");
    }

    @Test
    void explainNamesTheStepThatHasTheTimeAndAnIncidentBlamesTheMember() {
        chain("p", "x2", "x3").start().load("p");
        for (int i = 0; i < 12; i++) {
            Gate gate = server.runtime.holdRuns("x3");
            CompletableFuture<Rest.Reply> reply = server.rest.inferLater("p", row(1));
            gate.awaitArrivals(1);
            server.timers.advance(Duration.ofMillis(50));
            gate.open();
            reply.join();
        }
        JsonNode report = server.report("p");
        assertThat(report.path("summary").asText()).isEqualTo("Its step 2 ('x3') has the time.");
        assertThat(report.path("steps").findValuesAsText("share")).containsExactly("0.0", "1.0");
        assertThat(report.at("/steps/1/mean_seconds").asDouble()).isCloseTo(0.05, within(1e-6));

        server.unload("x2");
        IntStream.range(0, 30).forEach(i -> server.rest.infer("p", row(1)));
        server.scanForIncidents(2);

        assertThat(server.report("p").findValuesAsText("summary")).contains("Its step 1 ('x2') fails.");
        assertThat(server.incidents()).containsExactly("x2 unloaded");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {model: x2, inputs: {x: b}, outputs: {y: a}}, {model: x3, inputs: {x: a}, outputs: {y: b}} | cycle: step 1 ('x2') waits for its own output 'a', through step 2 ('x3')
            {model: p, inputs: {x: a}, outputs: {y: b}}     | step 1 ('p'): the pipelines form a cycle: p > p
            {model: back, inputs: {t0: a}, outputs: {t1: b}} | step 1 ('back'): step 1 ('p'): the pipelines form a cycle: p > back > p
            {model: absent, inputs: {x: a}, outputs: {y: b}} | step 1 ('absent'): there is no model 'absent'
            {model: x2, version: 7, inputs: {x: a}, outputs: {y: b}} | step 1 ('x2'): model 'x2' has no version '7'
            {model: x2, inputs: {x: a}, outputs: {y: b}}, {model: x3, inputs: {x: a}, outputs: {y: b}} | 'b' has two writers: step 1 ('x2') and step 2 ('x3')
            {model: x2, inputs: {x: a}, outputs: {y: b}}, {model: text, inputs: {x: b}, outputs: {y: c}} | 'b' clash: step 1 ('x2') gives FP32 [-1, -1], and step 2 ('text') takes BYTES
            {model: x2, inputs: {x: a}, outputs: {y: b}}, {model: whole, inputs: {x: b}, outputs: {y: c}} | step 2 ('whole') takes INT64
            {model: x2, inputs: {x: a}, outputs: {z: b}}    | step 1 ('x2'): the model has no output 'z'; it has 'y'
            {model: fine, inputs: {t0: a}, outputs: {z: b}} | step 1 ('fine'): the model has no output 'z'; it has 't1'
            {model: x2, outputs: {y: b}}                    | step 1 ('x2') gives the model nothing for its input 'x'
            {model: x2, inputs: {x: a, w: a}, outputs: {y: b}} | step 1 ('x2'): the model has no input 'w'
            {model: x2, inputs: {x:a}, outputs: {y: b}}     | line 1: inputs: 'x:a' has no value
            {inputs: {x: a}}                                | line 1: step 1 has no model
            """)
    void aMistakeFailsTheLoadAndNamesTheStep(String steps, String words) {
        server.with("text", Models.identity(BYTES)).with("whole", Models.identity(INT64));
        chain("fine", "x2");
        chain("back", "p").withFile("p/model.yaml", "steps: [" + steps + "]").start();

        assertRefused(server.rest.infer("p", row(1)), 503, words);
    }

    @Test
    void depthAndWidthHaveLimitsAndASwitchCannotMakeAnEndlessRequest() {
        chain("d0", "x2");
        IntStream.range(1, 9).forEach(depth -> chain("d" + depth, "d" + (depth - 1)));
        chain("wide", Collections.nCopies(65, "x2").toArray(String[]::new));
        chain("twenty", Collections.nCopies(20, "x2").toArray(String[]::new));
        chain("square", Collections.nCopies(20, "twenty").toArray(String[]::new));
        chain("loop", "d99").start().setVModel("d99", "'target': 'd0'");

        assertThat(server.rest.infer("d7", row(1)).data()).isEqualTo("[2.0]");
        assertRefused(server.rest.infer("d8", row(1)), 503, "at most 8 deep");
        assertRefused(server.rest.infer("wide", row(1)), 503, "1 to 64 steps");
        assertRefused(server.rest.infer("square", row(1)), 503, "at most 256 steps");
        server.load("loop");
        server.setVModel("d99", "'target': 'loop'");
        Await.until(
                () -> server.rest.infer("loop", row(1)).error(),
                error -> error.contains("do the pipelines form a cycle?"));
    }

    @Test
    void aChangeOfTheStepsTakesOverOnlyIfItLoads() {
        server.watching = true;
        chain("p", "x2").start().load("p");

        chain("p", "absent");
        server.lookUntil(() -> server.report("p").path("update_error").asText().contains("absent"), true);
        assertThat(server.rest.infer("p", row(1)).data()).isEqualTo("[2.0]");
        chain("p", "x3");
        server.lookUntil(() -> server.rest.infer("p", row(1)).data(), "[3.0]");
    }

    @Test
    void aCallerNeedsNoRightToTheMembers(@TempDir Path secrets) throws IOException {
        Path callers = Files.writeString(
                secrets.resolve("callers.yaml"), "team: {key_sha256: " + Secrets.hash("key") + ", models: [p]}");
        server.access = new AccessSettings(
                Optional.empty(),
                Optional.of(callers),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        chain("p", "x2").start();

        assertThat(server.rest
                        .post("/v2/models/p/infer", row(1), "Authorization", "Bearer key")
                        .data())
                .isEqualTo("[2.0]");
        assertThat(server.ops.scrape().sum("glasshive_caller_requests_total")).isOne();
    }

    @Test
    void aTritonEnsembleIsServedUnedited() {
        server.withFile("e/config.pbtxt", ENSEMBLE)
                .withFile("e/labels.txt", "cat\ndog\n")
                .start();
        String request = Rest.json("{'inputs':[{'name':'IN','datatype':'FP32','shape':[1,2],'data':[1,2]}]}");

        assertThat(server.rest.infer("e", request).data()).isEqualTo("[6.0,12.0]");
        assertThat(server.rest
                        .infer(
                                "e",
                                request.replace(
                                        "]}]}",
                                        Rest.json("]}],'outputs':[{'name':'OUT','parameters':{'classification':1}}]}")))
                        .data())
                .contains(":1:dog");
        assertThat(server.rest.get("/v2/models/e/config").text())
                .contains("\"platform\":\"ensemble\"", "ensemble_scheduling", "\"max_batch_size\":4");
        assertRefused(
                server.rest.infer("e", Rest.input("FP32", "[5,2]", "[1,2,3,4,5,6,7,8,9,0]")), 400, "max_batch_size");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            key: "x" value: "IN"   | key: "x" value: "other"  | no step reads the input 'IN'
            key: "y" value: "OUT"  | key: "y" value: "lost"   | no step writes the output 'OUT'
            "IN", data_type: TYPE_FP32 | "IN", data_type: TYPE_FP64 | the ensemble declares FP64 [-1, 2], and step 2 ('x2') takes FP32
            "OUT", data_type: TYPE_FP32 | "OUT", data_type: TYPE_INT32 | step 1 ('x3') gives FP32
            max_batch_size: 4      | max_batch_size: 9        | step 2 ('x2'): its max_batch_size is 8
            max_batch_size: 4      | instance_group [{count: 1}] | no instance_group
            """)
    void anEnsembleThatTritonWouldRefuseIsRefused(String part, String replacement, String words) {
        Models.times(2).write(repository.resolve("x2/1/model.onnx"));
        repository.resolve("x2/model.onnx").toFile().delete();
        server.withFile("x2/config.pbtxt", "max_batch_size: 8").withFile("e/labels.txt", "");
        server.withFile("e/config.pbtxt", ENSEMBLE.replace(part, replacement)).start();

        assertRefused(server.rest.get("/v2/models/e"), 503, words);
    }

    private TestServer branches() {
        return server.withFile("p/model.yaml", """
                steps:
                  - {model: x2, inputs: {x: x}, outputs: {y: a}}
                  - {model: x3, inputs: {x: x}, outputs: {y: b}}
                """);
    }

    private TestServer chain(String name, String... members) {
        return server.withFile(name + "/model.yaml", steps(members));
    }

    /** Step N reads the tensor tN-1 and writes tN. A member that is such a chain has those names too. */
    private String steps(String... members) {
        return IntStream.range(0, members.length)
                .mapToObj(i -> "  - {model: %s, inputs: {x: t%d}, outputs: {%s: t%d}}\n"
                        .formatted(members[i], i, outputOf(members[i]), i + 1))
                .collect(Collectors.joining("", "steps:\n", ""));
    }

    private static String outputOf(String member) {
        return member.matches("d\\d+")
                ? "t1"
                : Map.of("inner", "t2", "twenty", "t20").getOrDefault(member, "y");
    }
}
