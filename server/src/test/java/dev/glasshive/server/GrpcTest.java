package dev.glasshive.server;

import static dev.glasshive.inference.DataType.INT32;
import static dev.glasshive.server.GrpcRequests.assertFails;
import static dev.glasshive.server.GrpcRequests.raw;
import static dev.glasshive.server.GrpcRequests.row;
import static dev.glasshive.server.GrpcRequests.typed;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.TextFormat;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.InferTensorContents;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferRequest.InferRequestedOutputTensor;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.api.grpc.wire.ModelReadyRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadRequest;
import dev.glasshive.api.grpc.wire.ServerLiveRequest;
import dev.glasshive.api.grpc.wire.ServerMetadataRequest;
import dev.glasshive.api.grpc.wire.ServerReadyRequest;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Scrape;
import dev.glasshive.testing.Tensors;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GrpcTest extends ServerTestBase {
    @Test
    void answersHealthAndMetadata() {
        var grpc = server.with("m", Models.lookup()).start().grpc();

        assertThat(grpc.serverLive(ServerLiveRequest.getDefaultInstance()).getLive())
                .isTrue();
        assertThat(grpc.serverReady(ServerReadyRequest.getDefaultInstance()).getReady())
                .isTrue();
        assertThat(grpc.serverMetadata(ServerMetadataRequest.getDefaultInstance())
                        .getName())
                .isEqualTo("glasshive");
        assertThat(isReady("m")).isTrue();
        assertThat(isReady("other")).isFalse();
        assertThat(grpc.modelMetadata(
                                ModelMetadataRequest.newBuilder().setName("m").build())
                        .toString())
                .isEqualToIgnoringWhitespace(
                        json(
                                "name: 'm' versions: '1' platform: 'onnx_onnxv1'"
                                        + "inputs {name: 'x' datatype: 'INT64' shape: -1} outputs {name: 'y' datatype: 'INT64' shape: -1}"));
    }

    @Test
    void rawContentsOfEveryTypeComeBackRaw() {
        Arrays.stream(DataType.values()).forEach(type -> server.with(type.name(), Models.identity(type)));
        server.start();
        Random random = new Random(5);

        for (DataType type : DataType.values()) {
            for (long[] shape : List.of(shape(), shape(0, 2), shape(3, 2), shape(70_000))) {
                ModelInferRequest request = raw(type.name(), Tensors.random("x", type, shape, random));

                ModelInferResponse reply = server.grpc().modelInfer(request);

                assertThat(reply.getRawOutputContentsList()).isEqualTo(request.getRawInputContentsList());
                assertThat(reply.getOutputs(0).getShapeList())
                        .isEqualTo(request.getInputs(0).getShapeList());
                assertThat(reply.getOutputs(0).getDatatype()).isEqualTo(type.name());
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BOOL   | bool_contents: [true, false]
            INT8   | int_contents: [-128, 127]
            INT64  | int64_contents: [-9223372036854775808, 1]
            UINT32 | uint_contents: [0, 4294967295]
            UINT64 | uint64_contents: [0, 18446744073709551615]
            FP32   | fp32_contents: [nan, 1.5]
            FP64   | fp64_contents: [-inf, 0.1]
            BYTES  | bytes_contents: ['', '\\377a']
            """)
    void typedContentsComeBackTyped(DataType type, String values) throws IOException {
        ModelInferRequest request = typed("m", type, shape(2), contents(values));

        ModelInferResponse reply = server.with("m", Models.identity(type))
                .start()
                .grpc()
                .modelInfer(request.toBuilder().setId("🐝").build());

        assertThat(reply.getOutputs(0).getContents()).isEqualTo(contents(values));
        assertThat(List.of(reply.getModelName(), reply.getModelVersion(), reply.getId()))
                .containsExactly("m", "1", "🐝");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            UINT8 | 1          | uint_contents: 256 | UINT8 cannot hold
            FP32  | 1          | fp64_contents: 1   | expected its values in fp32_contents
            FP32  | 2          | fp32_contents: 1   | needs 2 values
            FP32  | 2000000000 | fp32_contents: 1   | more than the body holds
            FP16  | 1          | fp32_contents: 1   | only be sent in raw_input_contents
            """)
    void wrongContentsAreNamed(DataType type, long length, String values, String message) throws IOException {
        ModelInferRequest request = typed("m", type, shape(length), contents(values));
        server.with("m", Models.identity(type)).start();

        assertFails(() -> server.grpc().modelInfer(request), INVALID_ARGUMENT, "input 'x'", message);
    }

    @Test
    void eachOutcomeHasItsStatusAndIsCountedBeforeTheReply() {
        server.maxRequestSize = 1024;
        var grpc = server.with("m", Models.lookup(), "inputs: strict")
                .withFile("broken.onnx", "no")
                .start()
                .grpc();
        ModelInferRequest good = raw("m", longs("x", shape(1), 1));
        ModelInferRequest large = raw("m", longs("x", shape(200), new long[200]));

        assertThat(grpc.withCompression("gzip")
                        .modelInfer(good)
                        .getRawOutputContents(0)
                        .byteAt(0))
                .isEqualTo((byte) 20);
        assertFails(() -> grpc.modelInfer(row("other", 1)), Status.Code.NOT_FOUND, "no model 'other'");
        assertFails(() -> grpc.modelInfer(row("m", 1)), INVALID_ARGUMENT, "expected datatype INT64");
        assertFails(() -> grpc.modelInfer(row("broken", 1)), Status.Code.UNAVAILABLE, "broken.onnx");
        assertFails(
                () -> grpc.modelInfer(raw("m", longs("x", shape(1), 9))), Status.Code.INTERNAL, "out of data bounds");
        assertFails(
                () -> grpc.withCompression("gzip").modelInfer(large),
                Status.Code.RESOURCE_EXHAUSTED,
                "max-request-size");
        assertFails(() -> grpc.modelInfer(large), Status.Code.RESOURCE_EXHAUSTED, "max-request-size");

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_requests_total", "outcome"))
                .isEqualTo(
                        Map.of("ok", 1.0, "not_found", 1.0, "invalid", 3.0, "load_failed", 1.0, "runtime_error", 1.0));
        assertThat(scrape.tally("glasshive_grpc_requests_total", "code"))
                .isEqualTo(Map.of(
                        "OK",
                        1.0,
                        "NOT_FOUND",
                        1.0,
                        "INVALID_ARGUMENT",
                        1.0,
                        "UNAVAILABLE",
                        1.0,
                        "INTERNAL",
                        1.0,
                        "RESOURCE_EXHAUSTED",
                        2.0));
    }

    @Test
    void aDamagedMessageIsAnsweredOrRefused() throws IOException {
        server.with("m", Models.identity(INT32)).start();
        byte[] sound = typed("m", INT32, shape(1, 2), contents("int_contents: [1, -2]"))
                .toByteArray();
        var method = GRPCInferenceServiceGrpc.getModelInferMethod();
        var asBytes = method.toBuilder(new Bytes(), new Bytes()).build();
        Random random = new Random(9);
        Set<Status.Code> codes = new HashSet<>();

        for (int i = 0; i < 500; i++) {
            byte[] message = sound.clone();
            message[random.nextInt(message.length)] = (byte) random.nextInt(256);
            try {
                ClientCalls.blockingUnaryCall(server.channel, asBytes, CallOptions.DEFAULT, message);
                codes.add(Status.Code.OK);
            } catch (StatusRuntimeException e) {
                codes.add(e.getStatus().getCode());
            }
        }

        assertThat(codes).containsExactlyInAnyOrder(Status.Code.OK, INVALID_ARGUMENT, Status.Code.NOT_FOUND);
    }

    @ParameterizedTest
    @ValueSource(strings = {"identity", "gzip"})
    void aMessageFarOverItsLimitIsRefusedAndTheChannelGoesOn(String compression) {
        server.maxRequestSize = 1 << 20;
        var grpc = server.with("m", Models.times(2)).start().grpc().withCompression(compression);
        ModelInferRequest large = raw("m", floats("x", shape(1, 4 << 20), new float[4 << 20]));
        ModelReadyRequest longName =
                ModelReadyRequest.newBuilder().setName("m".repeat(1 << 20)).build();

        assertFails(() -> grpc.modelInfer(large), Status.Code.RESOURCE_EXHAUSTED, "--max-request-size (1m)");
        assertThatThrownBy(() -> grpc.modelReady(longName)).isInstanceOf(StatusRuntimeException.class);

        assertThat(isReady("m")).isTrue();
        assertThat(server.requests("invalid")).isOne();
    }

    @Test
    void classificationGivesTextUnlessItIsZero() {
        var grpc = server.with("m", Models.times(2)).start().grpc();
        LongFunction<ModelInferRequest> asking = classes -> row("m", 1).toBuilder()
                .addOutputs(InferRequestedOutputTensor.newBuilder()
                        .setName("y")
                        .putParameters(
                                "classification",
                                InferParameter.newBuilder()
                                        .setInt64Param(classes)
                                        .build()))
                .build();

        assertThat(grpc.modelInfer(asking.apply(0)).getOutputs(0).getDatatype()).isEqualTo("FP32");
        assertThat(grpc.modelInfer(asking.apply(2)).getRawOutputContents(0).toStringUtf8())
                .endsWith("2.000000:0");
        assertFails(() -> grpc.modelInfer(asking.apply(-2)), INVALID_ARGUMENT, "classification");
    }

    @Test
    void indexesLoadsAndUnloads() {
        var grpc = server.with("m", Models.times(2)).start().grpc();

        grpc.repositoryModelUnload(
                RepositoryModelUnloadRequest.newBuilder().setModelName("m").build());
        assertThat(grpc.repositoryIndex(RepositoryIndexRequest.getDefaultInstance())
                        .getModels(0)
                        .getState())
                .isEqualTo("UNAVAILABLE");
        assertFails(() -> grpc.modelInfer(row("m", 1)), Status.Code.UNAVAILABLE, "unloaded");

        grpc.repositoryModelLoad(
                RepositoryModelLoadRequest.newBuilder().setModelName("m").build());
        assertThat(isReady("m")).isTrue();
    }

    @Test
    void theHealthServiceFollowsReadiness() {
        Gate load = server.runtime.holdLoads("m");
        server.with("m", Models.times(2), "pinned: true").start();
        Iterator<HealthCheckResponse> watch =
                HealthGrpc.newBlockingStub(server.channel).watch(HealthCheckRequest.getDefaultInstance());

        assertThat(watch.next().getStatus()).isEqualTo(ServingStatus.NOT_SERVING);
        load.open();
        assertThat(watch.next().getStatus()).isEqualTo(ServingStatus.SERVING);
        server.running.drain();
        assertThat(watch.next().getStatus()).isEqualTo(ServingStatus.NOT_SERVING);
    }

    @Test
    void reflectionDescribesTheService() throws Exception {
        BlockingClientCall<ServerReflectionRequest, ServerReflectionResponse> call =
                ServerReflectionGrpc.newBlockingV2Stub(server.start().channel).serverReflectionInfo();

        call.write(ServerReflectionRequest.newBuilder()
                .setFileContainingSymbol("inference.GRPCInferenceService.ModelInfer")
                .build());

        assertThat(call.read()
                        .getFileDescriptorResponse()
                        .getFileDescriptorProto(0)
                        .toStringUtf8())
                .contains("ModelInferRequest");
    }

    private boolean isReady(String model) {
        return server.grpc()
                .modelReady(ModelReadyRequest.newBuilder().setName(model).build())
                .getReady();
    }

    private static InferTensorContents contents(String text) throws IOException {
        return TextFormat.parse(text, InferTensorContents.class);
    }

    static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] message) {
            return new ByteArrayInputStream(message);
        }

        @Override
        public byte[] parse(InputStream message) {
            return new byte[0];
        }
    }
}
