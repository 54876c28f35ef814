package dev.glasshive.api.service;

import dev.glasshive.api.service.wire.ModelStatisticsResponse;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Signature;
import dev.glasshive.metrics.Clock;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.ModelConfig;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Builds the replies of Triton's configuration and statistics extensions. */
final class TritonReplies {
    private TritonReplies() {}

    /** Returns the model's {@code config.pbtxt}, if it has one, completed with the settings in force. */
    static ModelConfig config(ModelSource source, Signature signature) {
        ModelSettings settings = source.settings();
        Optional<TritonSetup> triton = settings.imported().triton();
        Contract contract = Contract.of(signature, Map.of(), triton);
        int rows = contract.rowLimit() > 0 || !contract.batched() ? contract.rowLimit() : settings.maxBatchRows();
        ModelConfig.Builder config = ConfigCompletion.complete(
                        triton.map(TritonSetup::config).orElse(ModelConfig.getDefaultInstance()), signature, rows)
                .setName(source.name())
                .setDefaultModelFilename(String.valueOf(source.file().getFileName()));
        if (triton.isEmpty()) {
            config.getVersionPolicyBuilder().getAllBuilder();
        } else if (!config.hasVersionPolicy()) {
            config.getVersionPolicyBuilder().getLatestBuilder().setNumVersions(1);
        }
        if (rows > 0 && settings.batching() != ModelSettings.Batching.OFF) {
            config.getDynamicBatchingBuilder()
                    .setMaxQueueDelayMicroseconds(TimeUnit.MICROSECONDS.convert(settings.maxBatchDelay()));
        } else {
            config.clearDynamicBatching();
        }
        return config.build();
    }

    static ModelStatisticsResponse statistics(List<ModelVersion> versions, Clock clock) {
        ModelStatisticsResponse.Builder reply = ModelStatisticsResponse.newBuilder();
        for (ModelVersion version : versions) {
            ModelMetrics.Meters meters = version.meters();
            reply.addModelStats(
                    TritonStatistics.of(meters.attribution().versionStats().read(), meters.memoryBytes(), clock)
                            .setName(version.source().name())
                            .setVersion(version.source().versionName()));
        }
        return reply.build();
    }
}
