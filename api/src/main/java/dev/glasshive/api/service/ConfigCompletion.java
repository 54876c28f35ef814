package dev.glasshive.api.service;

import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Completes a Triton configuration from the served model's signature, for the ModelConfig call. */
final class ConfigCompletion {
    private ConfigCompletion() {}

    /** Returns the model's {@code config.pbtxt}, if it has one, completed with the settings in force. */
    static ModelConfig of(ModelSource source, Signature signature) {
        ModelSettings settings = source.settings();
        Optional<TritonSetup> triton = settings.imported().triton();
        Contract contract = Contract.of(signature, Map.of(), settings);
        int rows = contract.rowLimit() > 0 || !contract.batched() ? contract.rowLimit() : settings.maxBatchRows();
        ModelConfig.Builder config = withTensors(
                        triton.map(TritonSetup::config).orElse(ModelConfig.getDefaultInstance()), signature, rows)
                .setName(source.name())
                .setDefaultModelFilename(String.valueOf(source.file().getFileName()));
        if (source.isPipeline()) {
            config.setPlatform(TritonSetup.ENSEMBLE).clearDefaultModelFilename();
        } else if (source.runtime().equals(Runtimes.ONNX)) {
            config.setPlatform("onnxruntime_onnx").setBackend("onnxruntime");
        } else if (triton.isEmpty()) {
            config.setBackend(source.runtime());
        }
        if (triton.isEmpty()) {
            config.getVersionPolicyBuilder().getAllBuilder();
        } else if (!config.hasVersionPolicy()) {
            config.getVersionPolicyBuilder().getLatestBuilder().setNumVersions(1);
        }
        if (rows > 0 && !source.isPipeline() && settings.batching() != ModelSettings.Batching.OFF) {
            config.getDynamicBatchingBuilder()
                    .setMaxQueueDelayMicroseconds(TimeUnit.MICROSECONDS.convert(settings.maxBatchDelay()));
        } else {
            config.clearDynamicBatching();
        }
        return config.build();
    }

    /** {@code maxBatchSize} is 0 unless the first axis counts rows. */
    private static ModelConfig.Builder withTensors(ModelConfig written, Signature served, int maxBatchSize) {
        ModelConfig.Builder config =
                written.toBuilder().setMaxBatchSize(maxBatchSize).clearInput().clearOutput();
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
