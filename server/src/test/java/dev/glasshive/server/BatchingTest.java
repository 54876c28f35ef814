package dev.glasshive.server;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest.Reply;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** What merges and when. The models here say {@code batching: on}, so no check runs between the batches. */
class BatchingTest extends ServerTestBase {
    private static final String ON = "batching: on";

    @Test
    void requestsThatArriveTogetherAreNotRefusedWhileSlotsAreFree() throws Exception {
        server.threads = 16;
        server.with("m", Models.times(2), "max_queue: 1").start().load("m");
        GRPCInferenceServiceGrpc.GRPCInferenceServiceFutureStub stub =
                GRPCInferenceServiceGrpc.newFutureStub(server.channel);

        for (int round = 0; round < 50; round++) {
            for (Future<?> reply :
                    List.of(stub.modelInfer(GrpcRequests.row("m", 1)), stub.modelInfer(GrpcRequests.row("m", 2)))) {
                reply.get();
            }
        }

        assertThat(server.requests("ok")).isEqualTo(100);
    }

    @Test
    void aLoneRequestNeverWaits() {
        assertThat(server.with("m", Models.times(2))
                        .start()
                        .rest
                        .infer("m", row(1))
                        .data())
                .isEqualTo("[2.0]");
        assertThat(server.report("m").at("/stage_seconds/batch_queue").asDouble())
                .isZero();
    }

    @Test
    void whatQueuedRunsAsOneAndEachCallerGetsItsOwn() {
        OnnxGraph twoOutputs = Models.times(2).node("Neg", "x", "n").output("n", FP32, ANY, ANY);
        server.withBlocker().with("m", twoOutputs, ON).start();

        List<Reply> replies = server.together(
                "m",
                row(1).replaceFirst("\\{", json("{'id':'a','outputs':[{'name':'n'}],")),
                input(FP32, "[2,1]", "[2,3]").replaceFirst("\\{", json("{'id':'b',")),
                row(4).replaceFirst("\\{", json("{'outputs':[{'name':'n'},{'name':'y'}],")));

        assertThat(server.runtime.takeRuns("m")).containsExactly(4L);
        assertThat(replies)
                .map(reply -> reply.json().path("id").asText() + reply.json().findValues("data"))
                .containsExactly("a[[-1.0]]", "b[[4.0,6.0], [-2.0,-3.0]]", "[[-4.0], [8.0]]");
    }

    @Test
    void stringsAreCutApartAgain() {
        server.withBlocker().with("m", Models.identity(BYTES), ON).start();

        List<Reply> replies =
                server.together("m", input(BYTES, "[2,1]", "['🐝','']"), input(BYTES, "[1,1]", "['longer']"));

        assertThat(data(replies)).containsExactly(json("['🐝','']"), json("['longer']"));
        assertThat(server.runtime.takeRuns("m")).containsExactly(3L);
    }

    @Test
    void onlyTheSameTrailingShapesMergeAndTheOldestGoesFirst() {
        server.withBlocker().with("m", Models.times(2), ON).start();
        String wide = input(FP32, "[2,2]", "[1,2,3,4]");

        List<Reply> replies = server.together("m", wide, row(1), wide, row(2), row(3), input(FP32, "[0,1]", "[]"));

        assertThat(server.runtime.takeRuns("m")).containsExactly(4L, 3L, 0L);
        assertThat(data(replies).subList(2, 6)).containsExactly("[2.0,4.0,6.0,8.0]", "[4.0]", "[6.0]", "[]");
    }

    @Test
    void onlyTheSameInputsMerge() {
        OnnxGraph biased = Models.rows()
                .input("bias", FP32, 1)
                .weights(floats("bias", shape(1), 10))
                .node("Add", "x bias", "y");
        server.withBlocker().with("m", biased, ON).start();
        String withBias = row(1).replace("}]}", json("},{'name':'bias','datatype':'FP32','shape':[1],'data':[5]}]}"));

        List<Reply> replies = server.together("m", row(1), withBias, withBias, row(2));

        assertThat(data(replies)).containsExactly("[11.0]", "[6.0]", "[6.0]", "[12.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(2L, 1L, 1L);
    }

    @Test
    void batchesAreCountedInRowsAndALargerRequestRunsAloneAndWhole() {
        server.withBlocker().with("m", Models.times(1), ON, "max_batch_rows: 3").start();
        String two = input(FP32, "[2,1]", "[1,2]");

        List<Reply> replies = server.together("m", two, row(1), row(1), input(FP32, "[4,1]", "[1,2,3,4]"), two, two);

        assertThat(server.runtime.takeRuns("m")).containsExactly(3L, 1L, 4L, 2L, 2L);
        assertThat(replies.get(3).data()).isEqualTo("[1.0,2.0,3.0,4.0]");
    }

    @Test
    void offMeansOff() {
        server.withBlocker().with("m", Models.times(2), "batching: off").start().together("m", row(1), row(2));

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 1L);
    }

    @Test
    void aDelayWaitsForMoreRequestsUntilItIsOverOrTheBatchIsFull() {
        server.with("m", Models.times(2), ON, "max_batch_delay: 10ms", "max_batch_rows: 3")
                .start()
                .load("m");

        List<CompletableFuture<Reply>> replies = server.enqueue("m", row(1));
        server.timers.advance(Duration.ofMillis(9));
        replies.addAll(server.enqueue("m", row(2)));
        assertThat(server.runtime.takeRuns("m")).isEmpty();
        server.timers.advance(Duration.ofMillis(1));
        assertThat(replies).map(reply -> reply.join().data()).containsExactly("[2.0]", "[4.0]");

        server.enqueue("m", row(1), row(2));
        assertThat(server.rest.infer("m", row(3)).data()).isEqualTo("[6.0]");
        assertThat(server.runtime.takeRuns("m")).containsExactly(2L, 3L);
    }

    @Test
    void aDelayNeverUsesUpTheDeadline() {
        server.with("m", Models.times(2), "max_batch_delay: 10s", "timeout: 2s")
                .start()
                .load("m");
        List<CompletableFuture<Reply>> replies = server.enqueue("m", row(1));

        server.timers.advance(Duration.ofSeconds(1));

        assertThat(replies.get(0).join().data()).isEqualTo("[2.0]");
    }

    @Test
    void whenAMergedRunFailsOnlyTheGuiltyRequestDoes() {
        server.withBlocker().with("m", Models.lookup(), ON).start();

        List<Reply> replies = server.together("m", index(0), index(9), index(2));

        assertThat(List.of(replies.get(0).data(), replies.get(2).data())).containsExactly("[10]", "[30]");
        assertRefused(replies.get(1), 500, "model 'm' version 1 failed", "out of data bounds");
        assertThat(server.runtime.takeRuns("m")).containsExactly(3L, 1L, 1L, 1L);
    }

    @Test
    void whenOutputRowsDoNotMatchTheRequestsRunSingly() {
        server.withBlocker()
                .with("m", Models.rows().node("ReduceMax", "x", "y", "axes", List.of(0L)), ON)
                .start();

        assertThat(data(server.together("m", row(1), row(2)))).containsExactly("[1.0]", "[2.0]");
    }

    @Test
    void aModelWithALongQueueDoesNotKeepAnotherWaiting() {
        server.withBlocker()
                .with("busy", Models.times(1), "batching: off")
                .with("quiet", Models.times(2))
                .start();
        server.load("busy");
        server.load("quiet");
        Gate stall = server.stall();
        server.enqueue("busy", row(1), row(2), row(3), row(4));
        server.enqueue("quiet", row(1));
        Gate quiet = server.runtime.holdRuns("quiet");

        stall.open();
        quiet.awaitArrivals(1);

        assertThat(server.runtime.takeRuns("busy")).hasSize(1);
    }

    private static String index(int value) {
        return input(INT64, "[1]", "[" + value + "]");
    }
}
