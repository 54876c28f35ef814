package dev.glasshive.api.service;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.util.List;

/** Completes a Triton configuration from the served model's signature, for the ModelConfig call. */
final class ConfigCompletion {
    private ConfigCompletion() {}

    /** {@code maxBatchSize} is 0 unless the first axis counts rows. */
    static ModelConfig.Builder complete(ModelConfig written, Signature served, int maxBatchSize) {
        ModelConfig.Builder config = written.toBuilder()
                .setPlatform("onnxruntime_onnx")
                .setBackend("onnxruntime")
                .setMaxBatchSize(maxBatchSize)
                .clearInput()
                .clearOutput();
        for (TensorSpec spec : served.inputs()) {
            config.addInput(written.getInputList().stream()
                    .filter(input -> input.getName().equals(spec.name()))
                    .findFirst()
                    .orElse(ModelInput.getDefaultInstance())
                    .toBuilder()
                    .setName(spec.name())
                    .setDataType(TritonSetup.elementTypeOf(spec.type()))
                    .setOptional(spec.optional())
                    .clearDims()
                    .addAllDims(dimsOf(spec, maxBatchSize)));
        }
        for (TensorSpec spec : served.outputs()) {
            config.addOutput(written.getOutputList().stream()
                    .filter(output -> output.getName().equals(spec.name()))
                    .findFirst()
                    .orElse(ModelOutput.getDefaultInstance())
                    .toBuilder()
                    .setName(spec.name())
                    .setDataType(TritonSetup.elementTypeOf(spec.type()))
                    .clearDims()
                    .addAllDims(dimsOf(spec, maxBatchSize)));
        }
        return config;
    }

    private static List<Long> dimsOf(TensorSpec spec, int maxBatchSize) {
        List<Long> shape = spec.shape();
        return shape == null
                ? List.of(TensorSpec.FREE)
                : shape.stream().skip(maxBatchSize > 0 ? 1 : 0).toList();
    }
}
