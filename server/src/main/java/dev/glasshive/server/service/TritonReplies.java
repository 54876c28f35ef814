package dev.glasshive.server.service;

import dev.glasshive.inference.Signature;
import dev.glasshive.metrics.Clock;
import dev.glasshive.server.catalog.ModelVersion;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.request.Contract;
import dev.glasshive.server.settings.ModelSettings;
import dev.glasshive.server.telemetry.ModelMetrics;
import dev.glasshive.server.triton.ConfigCompletion;
import dev.glasshive.server.triton.Statistics;
import dev.glasshive.server.triton.TritonSetup;
import dev.glasshive.server.triton.wire.ModelConfig;
import dev.glasshive.server.triton.wire.ModelStatisticsResponse;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** What Triton's configuration and statistics extensions say of a model. */
final class TritonReplies {
    private TritonReplies() {}

    /** Its {@code config.pbtxt}, if it has one, completed by what is in force. */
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
                    Statistics.of(meters.attribution().versionTally().read(), meters.memoryBytes(), clock)
                            .setName(version.source().name())
                            .setVersion(version.source().versionName()));
        }
        return reply.build();
    }
}
