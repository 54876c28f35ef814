package dev.glasshive.api.grpc;

import com.fasterxml.jackson.core.io.SerializedString;
import com.google.protobuf.UnsafeByteOperations;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Tensor;
import java.util.List;

/** Builds the replies to ModelInfer. */
final class InferReplies {
    private InferReplies() {}

    /** Adds the outputs. A message is raw or typed throughout, so one output without a typed list makes it all raw. */
    static ModelInferResponse.Builder build(
            ModelInferResponse.Builder reply, Contract contract, List<Tensor> outputs, boolean askedRaw) {
        boolean raw = askedRaw
                || outputs.stream()
                        .anyMatch(output -> TypedContents.of(output.type()).isEmpty());
        for (Tensor output : outputs) {
            ModelInferResponse.InferOutputTensor.Builder tensor = ModelInferResponse.InferOutputTensor.newBuilder()
                    .setName(output.name())
                    .setDatatype(output.type().name());
            for (int axis = 0; axis < output.rank(); axis++) {
                tensor.addShape(output.dimension(axis));
            }
            SerializedString labels = contract.classLabelsOf(output);
            if (labels != null) {
                tensor.putParameters(
                        ModelMetadata.CLASS_LABELS,
                        InferParameter.newBuilder()
                                .setStringParam(labels.getValue())
                                .build());
            }
            if (raw) {
                reply.addRawOutputContents(UnsafeByteOperations.unsafeWrap(output.data()));
            } else {
                tensor.setContents(TypedContents.write(output));
            }
            reply.addOutputs(tensor);
        }
        return reply;
    }
}
