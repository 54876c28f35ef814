package dev.glasshive.server;

import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.glasshive.api.grpc.wire.InferTensorContents;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferRequest.InferInputTensor;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.util.Arrays;

/** Messages for the one input {@code x}. */
final class GrpcRequests {
    private GrpcRequests() {}

    static ModelInferRequest raw(String model, Tensor tensor) {
        return ModelInferRequest.newBuilder()
                .setModelName(model)
                .addInputs(header(tensor.type(), tensor.shape()))
                .addRawInputContents(ByteString.copyFrom(tensor.data()))
                .build();
    }

    static ModelInferRequest row(String model, float value) {
        return raw(model, floats("x", shape(1, 1), value));
    }

    static ModelInferRequest typed(String model, DataType type, long[] shape, InferTensorContents contents) {
        return ModelInferRequest.newBuilder()
                .setModelName(model)
                .addInputs(header(type, shape).setContents(contents))
                .build();
    }

    static Channel withHeader(Channel channel, String name, String value) {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value);
        return ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(headers));
    }

    static void assertFails(Runnable call, Status.Code code, String... parts) {
        assertThatThrownBy(call::run).hasMessageContaining(code + ": ").hasMessageContainingAll(parts);
    }

    private static InferInputTensor.Builder header(DataType type, long[] shape) {
        return InferInputTensor.newBuilder()
                .setName("x")
                .setDatatype(type.name())
                .addAllShape(Arrays.stream(shape).boxed().toList());
    }
}
