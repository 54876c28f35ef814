package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The default, {@code batching: auto}. */
class MergeCheckTest extends ServerTestBase {
    private static final int FIRST_CHECKS = 4;

    @Test
    void callersGetSingleRunsUntilEnoughChecksAgree() {
        start(Models.times(2));

        for (int i = 0; i < FIRST_CHECKS; i++) {
            assertThat(batching()).isEqualTo("checking");
            assertThat(batch(1, 2)).containsExactly("[2.0]", "[4.0]");
            assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L, 2L);
        }

        assertThat(batching()).isEqualTo("on");
        assertThat(batch(1, 2, 3)).containsExactly("[2.0]", "[4.0]", "[6.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(3L);
    }

    @Test
    void aModelThatSubtractsTheBatchMeanIsFoundOut() {
        start(Models.centring());

        assertThat(batch(1, 5)).containsExactly("[0.0]", "[0.0]");

        assertThat(batching()).isEqualTo("off: output 'y' has other values in a batch than alone");
        assertThat(server.log).anyMatch(line -> line.contains("'m' version 1: batching is switched off, because"));
        server.runtime.takeRuns("m");
        assertThat(batch(1, 5)).containsExactly("[0.0]", "[0.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L);
    }

    @Test
    void aModelWhoseFirstAxisIsTimeIsFoundOut() {
        start(Models.rows().weights(longs("axis", shape(), 0)).node("CumSum", "x axis", "y"));

        assertThat(batch(1, 5)).containsExactly("[1.0]", "[5.0]");
        assertThat(batching()).startsWith("off");
    }

    @Test
    void anOutputWithoutRowsSwitchesBatchingOff() {
        start(Models.times(1).node("Size", "x", "n").output("n", INT64));

        assertThat(batch(1, 5)).containsExactly("[1.0]", "[5.0]");
        assertThat(batching()).isEqualTo("off: output 'n' has shape [] for 2 rows");
    }

    @Test
    void identicalRequestsAreNoEvidence() {
        start(Models.centring());

        for (int i = 0; i <= FIRST_CHECKS; i++) {
            batch(3, 3);
        }

        assertThat(batching()).isEqualTo("checking");
        assertThat(batch(1, 5)).containsExactly("[0.0]", "[0.0]");
    }

    @Test
    void identicalRequestsShareOneRunOnceTheModelHasRepeatedItself() {
        // A sum over the batch is harmless for zeros alone, so joining the rows would give a wrong answer below.
        start(Models.rows()
                .weights(longs("axes", shape(1), 0))
                .node("ReduceSum", "x axes", "sum")
                .node("Add", "x sum", "y"));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(0, 0);
            assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L, 1L);
        }

        assertThat(batch(3, 3, 3)).containsExactly("[6.0]", "[6.0]", "[6.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(1L);

        assertThat(batch(256, 257)).containsExactly("[512.0]", "[514.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L);
    }

    @Test
    void variedRequestsStillEarnTrustAfterIdenticalOnes() {
        start(Models.times(1));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(7, 7);
        }
        for (int i = 0; i < FIRST_CHECKS; i++) {
            assertThat(batch(1, 2)).containsExactly("[1.0]", "[2.0]");
        }
        server.runtime.takeRuns("m");

        batch(1, 2, 3);
        batch(5, 5, 5, 5, 5);

        assertThat(server.runtime.takeRuns("m")).containsExactly(3L, 1L);
    }

    @Test
    void samplingGoesOnAndFindsWhatTheFirstChecksMissed() {
        // Each row less the batch's largest value, where that is positive: harmless while all are negative.
        start(Models.rows()
                .node("ReduceMax", "x", "largest", "axes", List.of(0L))
                .node("Relu", "largest", "shift")
                .node("Sub", "x shift", "y"));
        for (int i = 0; i < FIRST_CHECKS + 15; i++) {
            batch(-1, -2);
        }
        assertThat(batching()).isEqualTo("on");

        assertThat(batch(1, 5)).containsExactly("[0.0]", "[0.0]");
        assertThat(batching()).startsWith("off");
    }

    @Test
    void aMuchLargerBatchIsCheckedFirst() {
        start(Models.times(1));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(1, 2);
        }
        server.runtime.takeRuns("m");

        batch(1, 2, 3, 4, 5);
        batch(1, 2, 3, 4, 5);

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L, 1L, 1L, 1L, 5L, 5L);
    }

    @Test
    void aLargerBatchOfIdenticalRequestsProvesNothingEither() {
        start(Models.times(1));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(1, 2);
        }
        batch(0, 0, 0, 0, 0);
        server.runtime.takeRuns("m");

        batch(1, 2, 3, 4, 5);

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L, 1L, 1L, 1L, 5L);
    }

    @Test
    void trustDoesNotReachRequestsOfAnotherRank() {
        start(new OnnxGraph()
                .inputOfAnyRank("x", FP32)
                .node("Softmax", "x", "y")
                .outputOfAnyRank("y", FP32));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(1, 2);
        }
        assertThat(batching()).isEqualTo("on");

        assertThat(data(server.together("m", input(FP32, "[1]", "[1]"), input(FP32, "[1]", "[2]"))))
                .containsOnly("[1.0]");
    }

    @Test
    void trustDoesNotReachAnInputThatHasNeverVaried() {
        start(Models.centring()
                .input("id", INT64, ANY)
                .node("Identity", "id", "echo")
                .output("echo", INT64, ANY));
        BiFunction<Integer, Integer, String> request = (value, id) ->
                row(value).replace("}]}", json("},{'name':'id','datatype':'INT64','shape':[1],'data':[" + id + "]}]}"));
        for (int i = 0; i <= FIRST_CHECKS; i++) {
            server.runtime.takeRuns("m");
            server.together("m", request.apply(3, 1), request.apply(3, 2));
            server.settle();
        }
        assertThat(server.runtime.takeRuns("m")).containsExactly(2L);

        assertThat(data(server.together("m", request.apply(1, 1), request.apply(5, 2))))
                .containsOnly("[0.0]");
    }

    @Test
    void aLabelThatHangsOnANearTieComesFromASingleRun() {
        start(Models.times(1).node("ArgMax", "y", "label", "axis", 1).output("label", INT64, ANY, 1));
        String first = input(FP32, "[1,2]", "[0.9,0.1]");
        String second = input(FP32, "[1,2]", "[0.2,0.8]");
        for (int i = 0; i < FIRST_CHECKS; i++) {
            server.together("m", first, second);
            server.settle();
        }
        server.runtime.takeRuns("m");

        server.together(
                "m",
                first,
                input(FP32, "[1,2]", "[0.4999999,0.5000001]")
                        .replaceFirst("\\{", json("{'outputs':[{'name':'label'}],")),
                second);

        assertThat(server.runtime.takeRuns("m")).containsExactly(3L, 1L);
    }

    @Test
    void aRequestThatFailsAloneSaysNothingAgainstMerging() {
        start(Models.lookup());

        server.together("m", input(INT64, "[1]", "[0]"), input(INT64, "[1]", "[9]"), input(INT64, "[1]", "[1]"));
        server.settle();

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L, 1L, 2L);
        assertThat(batching()).isEqualTo("checking");
    }

    @Test
    void theVerdictOutlivesAnUnloadAndResetsWhenTheFileChanges() {
        start(Models.centring());
        batch(1, 5);

        server.unload("m");
        server.load("m");
        assertThat(batching()).startsWith("off");

        server.with("m", Models.times(2)).load("m");
        assertThat(batching()).isEqualTo("checking");
    }

    @Test
    void trustResetsWhenExternalDataChanges() {
        start(Models.rows().externalWeights(floats("w", shape(1), 2), "w.bin").node("Mul", "x w", "y"));
        for (int i = 0; i < FIRST_CHECKS; i++) {
            batch(1, 2);
        }
        server.load("m");
        assertThat(batching()).isEqualTo("on");

        server.withFile("m/w.bin", "abcdefgh").load("m");

        assertThat(batching()).isEqualTo("checking");
    }

    @Test
    void randomAndDynamicallyQuantizedGraphsMergeOnlyWhenAsked() {
        OnnxGraph random = Models.rows().node("RandomUniformLike", "x", "y");
        server.with("asked", random, "batching: on").with("random", random);
        start(Models.rows().node("DynamicQuantizeLinear", "x", "q s z").node("DequantizeLinear", "q s z", "y"));

        Stream.of("m", "random", "asked").forEach(model -> server.together(model, row(1), row(2)));

        assertThat(batching()).startsWith("off: the graph has DynamicQuantizeLinear");
        assertThat(Stream.of("m", "random", "asked").map(server.runtime::takeRuns))
                .containsExactly(List.of(1L, 1L), List.of(1L, 1L), List.of(2L));
    }

    private void start(OnnxGraph model) {
        server.withBlocker().with("m", model).start().load("m");
    }

    /** Returns once the check that the batch may have started is over. */
    private List<String> batch(double... values) {
        List<String> answers = data(server.together(
                "m", Arrays.stream(values).mapToObj(TestServer::row).toArray(String[]::new)));
        server.settle();
        return answers;
    }

    private String batching() {
        JsonNode batching = server.report("m").path("batching");
        return batching.path("state").asText()
                + (batching.has("reason") ? ": " + batching.path("reason").asText() : "");
    }
}
