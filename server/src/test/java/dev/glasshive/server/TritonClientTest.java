package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelConfigRequest;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelStatisticsRequest;
import dev.glasshive.api.grpc.wire.ModelStreamInferResponse;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.StreamObserver;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The extensions that Triton's clients call. */
class TritonClientTest extends ServerTestBase {
    @Test
    void classificationGivesTheHighestValuesOfEachRow() {
        server.with("m", Models.times(1)).start();

        Reply reply = server.rest.infer("m", classified(2, input(FP32, "[2,3]", "[1,3,2,-1,-1,'NaN']")));

        assertThat(reply.data()).isEqualTo(json("['3.000000:1','2.000000:2','-1.000000:0','-1.000000:1']"));
        assertThat(reply.json().at("/outputs/0/shape")).hasToString("[2,2]");
        assertThat(server.rest.infer("m", classified(9, row(1))).data()).isEqualTo(json("['1.000000:0']"));
        assertRefused(server.rest.infer("m", classified(-1, row(1))), 400, "classification");
    }

    @Test
    void aTypedRequestGetsRawOutputsIfTheServerIsToldSo() {
        server.connections = new ConnectionSettings(
                10,
                32 << 10,
                Duration.ofMinutes(1),
                Duration.ofMinutes(1),
                Duration.ofMinutes(1),
                Optional.empty(),
                true);
        server.with("m", Models.times(2)).start();
        ModelInferRequest.Builder request = ModelInferRequest.newBuilder().setModelName("m");
        request.addInputsBuilder()
                .setName("x")
                .setDatatype("FP32")
                .addShape(1)
                .addShape(1)
                .getContentsBuilder()
                .addFp32Contents(3);

        var reply = server.grpc().modelInfer(request.build());

        assertThat(reply.getRawOutputContents(0)
                        .asReadOnlyByteBuffer()
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .getFloat())
                .isEqualTo(6);
        assertThat(reply.getOutputs(0).hasContents()).isFalse();
    }

    @Test
    void anOutputThatTheProtocolCannotCarryIsRefusedByNameAndTheOthersAreServed() {
        server.with("m", Models.times(2).node("SequenceConstruct", "x", "s").sequenceOutput("s"))
                .start();

        assertThat(server.rest.infer("m", row(1)).json().findValues("data")).hasToString("[[2.0]]");
        assertRefused(
                server.rest.infer("m", row(1).replace("]}]}", json("]}],'outputs':[{'name':'s'}]}"))),
                400,
                "output 's' has the type sequence",
                "its outputs are 'y'");
    }

    @Test
    void statisticsCountRequestsRowsAndRunsAlikeOnBothProtocols() {
        server.withBlocker().with("m", Models.times(2), "batching: on").start();
        server.together("m", row(1), input(FP32, "[2,1]", "[1,2]"));
        server.rest.infer("m", "{}");

        JsonNode rest = server.rest.get("/v2/models/m/stats").json().at("/model_stats/0");

        assertThat(Stream.of(
                                "/inference_count",
                                "/execution_count",
                                "/inference_stats/success/count",
                                "/inference_stats/fail/count",
                                "/batch_stats/0/batch_size")
                        .map(path -> rest.at(path).toString()))
                .containsExactly("3", "1", "2", "1", "3");
        assertThat(server.grpc()
                        .modelStatistics(
                                ModelStatisticsRequest.newBuilder().setName("m").build())
                        .getModelStats(0)
                        .getInferenceCount())
                .isEqualTo(3);
        assertThat(server.rest.get("/v2/models/stats").json().path("model_stats"))
                .hasSize(2);
        assertRefused(server.rest.get("/v2/models/absent/stats"), 404, "no model 'absent'");
    }

    @Test
    void aModelWithoutAFileHasAConfigurationToo() {
        server.with("m", Models.times(2), "max_batch_rows: 16", "max_batch_delay: 2ms")
                .start();

        JsonNode config = server.rest.get("/v2/models/m/config").json();

        assertThat(Stream.of(
                                "/max_batch_size",
                                "/input/0/dims",
                                "/input/0/data_type",
                                "/dynamic_batching/max_queue_delay_microseconds")
                        .map(path -> config.at(path).toString()))
                .containsExactly("16", "[-1]", "\"TYPE_FP32\"", "2000");
        assertThat(server.grpc()
                        .modelConfig(
                                ModelConfigRequest.newBuilder().setName("m").build())
                        .getConfig()
                        .getMaxBatchSize())
                .isEqualTo(16);
    }

    @Test
    void aTimeoutIsADeadlineInMicrosecondsOnBothProtocols() {
        server.withBlocker().with("m", Models.times(2)).start().load("m");
        server.stall();
        List<CompletableFuture<Reply>> rest = server.enqueue("m", TritonRepositoryTest.with("'timeout':1500", row(1)));
        Future<?> grpc = later(with("timeout", 1500, GrpcRequests.row("m", 1)));
        Await.value(() -> server.depth("m"), 2.0);

        server.timers.advance(Duration.ofNanos(1_500_000));

        assertRefused(rest.get(0).join(), 504, "1500us");
        assertThatThrownBy(grpc::get).hasMessageContainingAll("DEADLINE_EXCEEDED", "1500us");
    }

    @Test
    void priorityOneOvertakesAndThreeIsOvertaken() throws Exception {
        server.withBlocker().with("m", Models.times(2), "batching: off").start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> rest = server.enqueue(
                "m",
                TritonRepositoryTest.with("'priority':3", input(FP32, "[3,1]", "[1,2,3]")),
                input(FP32, "[2,1]", "[1,2]"));
        Future<?> grpc = later(with("priority", 1, GrpcRequests.row("m", 1)));
        Await.value(() -> server.depth("m"), 3.0);

        stall.open();
        grpc.get();
        rest.forEach(CompletableFuture::join);

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 2L, 3L);
    }

    @Test
    void aStreamAnswersInOrderAndOutlivesARefusal() {
        Gate slow = server.runtime.holdLoads("slow");
        server.with("slow", Models.times(2)).with("m", Models.times(3)).start();
        Stream<ModelInferRequest> requests = Stream.of("slow", "absent", "m")
                .map(model ->
                        GrpcRequests.row(model, 1).toBuilder().setId(model).build());

        CompletableFuture<List<ModelStreamInferResponse>> replies = stream(requests);
        Await.value(() -> server.requests("ok"), 1.0);
        slow.open();

        assertThat(replies.join())
                .map(reply -> reply.getInferResponse().getId() + ":" + reply.getErrorMessage())
                .containsExactly("slow:", "absent:there is no model 'absent'", "m:");
        assertThat(server.ops.scrape().tally("glasshive_requests_total", "outcome"))
                .isEqualTo(Map.of("ok", 2.0, "not_found", 1.0));
    }

    @Test
    void aStreamIsReadOnlyAsFastAsItIsAnswered() {
        Gate load = server.runtime.holdLoads("m");
        server.with("m", Models.times(2)).start();

        CompletableFuture<List<ModelStreamInferResponse>> replies =
                stream(IntStream.range(0, 2000).mapToObj(i -> GrpcRequests.row("m", i)));
        Await.value(() -> server.depth("m"), 256.0);
        load.open();

        assertThat(replies.join())
                .map(reply -> reply.getInferResponse()
                        .getRawOutputContents(0)
                        .asReadOnlyByteBuffer()
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .getFloat())
                .isEqualTo(IntStream.range(0, 2000).mapToObj(i -> 2f * i).toList());
    }

    @Test
    void aStreamOfLargeMessagesKeepsToItsShareOfTheBuffers() {
        server.maxBuffered = 1 << 20;
        Gate load = server.runtime.holdLoads("m");
        server.with("m", Models.times(2)).start();
        CompletableFuture<List<ModelStreamInferResponse>> replies =
                stream(Stream.generate(() -> GrpcRequests.raw("m", floats("x", shape(1, 10_000), new float[10_000])))
                        .limit(100));
        Await.value(() -> server.depth("m"), 4.0);
        load.open();
        assertThat(replies.join())
                .hasSize(100)
                .allMatch(reply -> reply.getErrorMessage().isEmpty());
    }

    @Test
    void aStreamsReaderHasItsTimeForEachReply() {
        server.with(
                        "m",
                        Models.rows()
                                .weights(longs("size", shape(2), 1, 1_000_000))
                                .node("Expand", "x size", "y"))
                .start();
        BlockingClientCall<ModelInferRequest, ModelStreamInferResponse> call =
                GRPCInferenceServiceGrpc.newBlockingV2Stub(server.channel).modelStreamInfer();
        assertThatNoException().isThrownBy(() -> {
            for (int i = 0; i < 12; i++) {
                call.write(GrpcRequests.row("m", i));
            }
            Await.value(() -> server.requests("ok"), 12.0);
            for (int i = 0; i < 12; i++) {
                assertThat(call.read().getErrorMessage()).isEmpty();
                server.timers.advance(Duration.ofSeconds(2));
            }
            call.halfClose();
            assertThat(call.read()).isNull();
        });
    }

    @Test
    void anOversizedMessageEndsItsStreamWithTheSetting() {
        server.maxRequestSize = 1024;
        server.with("m", Models.times(2)).start();

        assertThatThrownBy(stream(Stream.of(GrpcRequests.raw("m", floats("x", shape(1, 1000), new float[1000]))))::join)
                .hasMessageContainingAll("RESOURCE_EXHAUSTED", "--max-request-size (1k)");
        assertThat(server.requests("invalid")).isOne();
    }

    private CompletableFuture<List<ModelStreamInferResponse>> stream(Stream<ModelInferRequest> requests) {
        CompletableFuture<List<ModelStreamInferResponse>> all = new CompletableFuture<>();
        List<ModelStreamInferResponse> replies = new ArrayList<>();
        StreamObserver<ModelInferRequest> sender = GRPCInferenceServiceGrpc.newStub(server.channel)
                .modelStreamInfer(new StreamObserver<>() {
                    @Override
                    public void onNext(ModelStreamInferResponse reply) {
                        replies.add(reply);
                    }

                    @Override
                    public void onError(Throwable failure) {
                        all.completeExceptionally(failure);
                    }

                    @Override
                    public void onCompleted() {
                        all.complete(replies);
                    }
                });
        requests.forEach(sender::onNext);
        sender.onCompleted();
        return all.orTimeout(30, TimeUnit.SECONDS);
    }

    private Future<?> later(ModelInferRequest request) {
        return GRPCInferenceServiceGrpc.newFutureStub(server.channel).modelInfer(request);
    }

    private static ModelInferRequest with(String parameter, long value, ModelInferRequest request) {
        return request.toBuilder()
                .putParameters(
                        parameter,
                        InferParameter.newBuilder().setInt64Param(value).build())
                .build();
    }

    private static String classified(int count, String body) {
        return body.replaceFirst(
                "\\{", json("{'outputs':[{'name':'y','parameters':{'classification':" + count + "}}],"));
    }
}
