package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest.Reply;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Models that come with a config.pbtxt. */
class TritonRepositoryTest extends ServerTestBase {
    private static final String TENSORS = """
        input [ { name: "x" data_type: TYPE_FP32 dims: [ -1 ] } ]
        output [ { name: "y" data_type: TYPE_FP32 dims: [ -1 ] } ]
        """;

    @Test
    void maxBatchSizeCountsRowsAndLimitsARequest() {
        triton("max_batch_size: 4 dynamic_batching {}")
                .withFile("m/model.yaml", "batching: on")
                .withBlocker()
                .start();
        String two = input(FP32, "[2,1]", "[1,2]");

        assertThat(data(server.together("m", two, two, two))).containsOnly("[2.0,4.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(4L, 2L);
        assertRefused(server.rest.infer("m", input(FP32, "[5,1]", "[1,2,3,4,5]")), 400, "5 rows", "max_batch_size");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            max_batch_size: 8 | -1 | [2,1] | [2]
            backend: "onnxruntime" | -1 | [2,1] | [2]
            max_batch_size: 0 | -1 | [2,1] | [2]
            backend: "onnxruntime" | | [1] | []
            input {name: "x" dims: [1,1]} output {name: "y" dims: [1,1]} | | [1,1] | [1,1]
            backend: "onnxruntime" | 2 | [2] | [2]
            """)
    void aTensorWithoutDimsIsCompletedAsTritonDoes(String config, Long size, String served, String alsoTaken) {
        long[] shape = size == null ? new long[0] : new long[] {size};
        new OnnxGraph()
                .input("x", FP32, shape)
                .output("y", FP32, shape)
                .node("Neg", "x", "y")
                .write(repository.resolve("m/1/model.onnx"));
        server.withFile("m/config.pbtxt", config).start();

        for (String sent : List.of(served, alsoTaken)) {
            Reply reply = server.rest.infer("m", input(FP32, sent, size == null ? "[1]" : "[1,2]"));
            assertThat(reply.json().at("/outputs/0/shape")).as(reply::text).hasToString(served);
        }
        assertThat(server.rest.get("/v2/models/m/config").json().findValues("dims"))
                .hasSize(2)
                .noneMatch(JsonNode::isEmpty);
    }

    @Test
    void aParkedVersionNeverDisplacesAPlainOne() {
        Stream.of("m/01", "m/02", "m/v3", "alone/v3")
                .forEach(folder -> Models.times(9).write(repository.resolve(folder + "/model.onnx")));
        triton("max_batch_size: 4").withFile("alone/config.pbtxt", "").start();

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.rest.infer("alone", row(1)).data()).isEqualTo("[9.0]");
        assertThat(server.log).anyMatch(line -> line.contains("m/v3/model.onnx is not served"));
    }

    @Test
    void withoutDynamicBatchingEachRequestRunsAlone() {
        triton("max_batch_size: 8").withBlocker().start().together("m", row(1), row(2));

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L);
    }

    @Test
    void theDelayIsInMicrosecondsAndAPreferredSizeEndsIt() {
        triton("max_batch_size: 8 dynamic_batching { max_queue_delay_microseconds: 2500 preferred_batch_size: [3] }")
                .start()
                .load("m");

        List<CompletableFuture<Reply>> waiting = server.enqueue("m", row(1));
        assertThat(server.timers.hasAlarmIn(Duration.ofNanos(2_500_000))).isTrue();
        server.timers.advance(Duration.ofNanos(2_500_000));

        assertThat(waiting.get(0).join().data()).isEqualTo("[2.0]");
        assertThat(server.rest.infer("m", input(FP32, "[3,1]", "[1,2,3]")).data())
                .isEqualTo("[2.0,4.0,6.0]");
    }

    @Test
    void theQueuePolicyLimitsLengthAndWait() {
        triton("""
            max_batch_size: 8
            dynamic_batching { default_queue_policy {
              max_queue_size: 2 default_timeout_microseconds: 5000000 allow_timeout_override: true } }
            """).withBlocker().start().load("m");
        server.stall();
        List<CompletableFuture<Reply>> waiting = server.enqueue("m", row(1), with("'timeout':1000000", row(2)));

        assertRefused(server.rest.infer("m", row(3)), 503, "max_queue_size (2)");
        server.timers.advance(Duration.ofSeconds(1));
        assertRefused(waiting.get(1).join(), 504, "1s that its queue policy allows");
        server.timers.advance(Duration.ofSeconds(4));
        assertRefused(waiting.get(0).join(), 504, "5s that its queue policy allows");
    }

    @Test
    void levelsGoInOrderAndTheDefaultLevelIsTheFiles() {
        triton("max_batch_size: 4 dynamic_batching { priority_levels: 3 default_priority_level: 3 }")
                .withBlocker()
                .start();

        server.together(
                "m",
                input(FP32, "[4,1]", "[1,2,3,4]"),
                with("'priority':2", input(FP32, "[3,1]", "[1,2,3]")),
                with("'priority':1", input(FP32, "[2,1]", "[1,2]")));

        assertThat(server.runtime.takeRuns("m")).containsExactly(2L, 3L, 4L);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''|[\"10\"]",
                "version_policy { all {} }|[\"1\",\"2\",\"10\"]",
                "version_policy { latest { num_versions: 2 } }|[\"2\",\"10\"]",
                "version_policy: { specific: { versions: [1, 2] } }|[\"1\",\"2\"]"
            })
    void theVersionPolicyChoosesWhatIsServed(String policy, String versions) {
        Stream.of(2, 10)
                .forEach(version -> Models.times(version).write(repository.resolve("m/" + version + "/model.onnx")));

        assertThat(triton("max_batch_size: 8 " + policy)
                        .start()
                        .rest
                        .get("/v2/models/m")
                        .json()
                        .path("versions"))
                .hasToString(versions);
    }

    @Test
    void reshapeAndTheFileNameAreFollowed() {
        Models.times(2).write(repository.resolve("m/1/net.onnx"));
        server.withFile("m/config.pbtxt", """
            default_model_filename: "net.onnx"
            max_batch_size: 8
            input { name: "x" data_type: TYPE_FP32 dims: [2, 2] reshape { shape: [4] } }
            output { name: "y" data_type: TYPE_FP32 dims: [4, 1] reshape { shape: [4] } }
            """).start();

        Reply reply = server.rest.infer("m", input(FP32, "[1,2,2]", "[1,2,3,4]"));

        assertThat(reply.data()).isEqualTo("[2.0,4.0,6.0,8.0]");
        assertThat(reply.json().at("/outputs/0/shape")).hasToString("[1,4,1]");
        assertRefused(server.rest.infer("m", input(FP32, "[1,4]", "[1,2,3,4]")), 400, "[-1, 2, 2]");
    }

    @Test
    void warmUpRunsBeforeTheModelServesAndCountsAsNoRequest() {
        triton("""
            max_batch_size: 8
            model_warmup { name: "w" batch_size: 3 count: 2
              inputs { key: "x" value { data_type: TYPE_FP32 dims: [5] random_data: true } } }
            """).start().load("m");

        assertThat(server.runtime.takeRuns("m")).containsExactly(3L, 3L);
        assertThat(server.requests("ok")).isZero();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "sequence_batching { oldest { max_candidate_sequences: 4 } }|sequence_batching is not supported",
                "platform: 'ensemble' ensemble_scheduling { step { model_name: 'a' } }|has no outputs",
                "backend: 'python'|Export the model",
                "model_transaction_policy { decoupled: true }|decoupled",
                "max_batch_sise: 4|line 3: unknown field 'max_batch_sise'",
                "max_batch_size: 4 max_batch_size: 8|max_batch_size",
                "dynamic_batching {|line 3",
                "backend: “onnxruntime”|LEFT DOUBLE QUOTATION MARK",
                "default_model_filename: '../other/1/model.onnx'|must lie in the model's folder",
                "version_policy { specific { versions: 7 } }|takes none of the versions [1]",
                "max_batch_size: 8 input { name: 'z' dims: 1 }|the model has only 'x'",
                "max_batch_size: 0|change its dims",
                "max_batch_size: 8 model_warmup { name: 'w' inputs { key: 'x' value { dims: 1 input_data_file: 'gone' } } }|'warmup/gone' does not exist"
            })
    void whatWouldMeanSomethingElseRefusesThatModelAlone(String setting, String message) {
        triton(setting).with("other", Models.times(3)).start();

        assertRefused(server.rest.infer("m", row(1)), 503, message);
        assertThat(server.rest.infer("other", row(1)).data()).isEqualTo("[3.0]");
    }

    @Test
    void aPromiseThatTheModelCannotKeepRefusesIt() {
        new OnnxGraph()
                .input("x", FP32, 3, 4)
                .node("Identity", "x", "y")
                .output("y", FP32, 3, 4)
                .write(repository.resolve("fixed/1/model.onnx"));
        Models.times(2).write(repository.resolve("needy/1/model.onnx"));
        server.withFile("fixed/config.pbtxt", "max_batch_size: 8")
                .withFile("needy/config.pbtxt", "input { name: 'x' optional: true }")
                .withFile("script/1/model.pt", "")
                .start();
        assertRefused(server.rest.infer("fixed", row(1)), 503, "set max_batch_size to 0");
        assertRefused(server.rest.infer("needy", row(1)), 503, "remove optional");
        assertRefused(server.rest.infer("script", row(1)), 503, "no runtime here reads this format");
    }

    @Test
    void withoutBatchesARequestCountsOnceAndItsTimeoutNeedsThePolicysLeave() {
        Models.times(2).write(repository.resolve("m/1/onnx/net.onnx"));
        server.withFile(
                        "m/config.pbtxt",
                        "default_model_filename: 'onnx/net.onnx' " + TENSORS.replace("[ -1 ]", "[-1, -1]"))
                .withFile("m/2/model.plan", "")
                .withBlocker()
                .start()
                .load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> waiting =
                server.enqueue("m", with("'timeout':30", input(FP32, "[3,1]", "[1,2,3]")));
        server.timers.advance(Duration.ofSeconds(1));
        stall.open();

        assertThat(waiting.get(0).join().data()).isEqualTo("[2.0,4.0,6.0]");
        assertThat(server.rest.get("/v2/models/m/stats").json().at("/model_stats/0/inference_count"))
                .hasToString("1");
        assertThat(server.log).anyMatch(line -> line.startsWith("m/2 is not served"));
    }

    @Test
    void whatIsIgnoredIsReported() {
        triton(
                        "max_batch_size: 8 instance_group [ { count: 2 kind: KIND_GPU gpus: [0] } ] response_cache { enable: true }")
                .start();

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(List.of(String.join("\n", server.log), server.report("m").toString()))
                .allSatisfy(
                        text -> assertThat(text).contains("instance_group is ignored", "response_cache is ignored"));
    }

    @Test
    void aWorkerProcessGetsTheConfigurationAndGivesTheLabels() {
        server.workers = new WorkerSettings(
                1, Duration.ofSeconds(5), QuickWorkers.OPTIONS, List.of(), Optional.of(TestServer.NATIVE));
        Models.times(2).write(repository.resolve("m/1/model.onnx"));
        server.withFile("m/labels.txt", "\uFEFFcat\r\ndog\r\n").withFile("m/config.pbtxt", """
            max_batch_size: 8
            input { name: "x" data_type: TYPE_FP32 dims: [2, 1] reshape { shape: [2] } }
            output { name: "y" data_type: TYPE_FP32 dims: 2 label_filename: "labels.txt" }
            """);
        try (SystemTimers clock = new SystemTimers()) {
            server.start(new OnnxModelRuntime(), clock);
            String body = input(FP32, "[1,2,1]", "[1,2]")
                    .replaceFirst("\\{", json("{'outputs':[{'name':'y','parameters':{'classification':2}}],"));

            assertThat(server.rest.infer("m", body).data()).isEqualTo(json("['4.000000:1:dog','2.000000:0:cat']"));
            restart();
        }
    }

    static String with(String parameters, String body) {
        return body.replaceFirst("\\{", json("{'parameters':{" + parameters + "},"));
    }

    private TestServer triton(String settings) {
        Models.times(2).write(repository.resolve("m/1/model.onnx"));
        return server.withFile("m/config.pbtxt", TENSORS + settings);
    }
}
