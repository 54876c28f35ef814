package dev.glasshive.api.service;

import dev.glasshive.api.service.wire.ModelStatistics;
import dev.glasshive.api.service.wire.ModelStatisticsResponse;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.history.TritonPhase;
import dev.glasshive.core.observe.history.VersionStats;
import dev.glasshive.metrics.Clock;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Converts the versions' statistics to the reply of the ModelStatistics call. */
final class TritonStatistics {
    private TritonStatistics() {}

    static ModelStatisticsResponse of(List<ModelVersion> versions, Clock clock) {
        ModelStatisticsResponse.Builder reply = ModelStatisticsResponse.newBuilder();
        versions.forEach(version -> reply.addModelStats(of(version, clock)));
        return reply.build();
    }

    private static ModelStatistics.Builder of(ModelVersion version, Clock clock) {
        VersionStats.Totals totals =
                version.meters().attribution().versionStats().read();
        long memoryBytes = version.meters().memoryBytes();
        long successNanos =
                totals.stageNanos().values().stream().mapToLong(Long::longValue).sum();
        ModelStatistics.Builder statistics = ModelStatistics.newBuilder()
                .setName(version.source().name())
                .setVersion(version.source().versionName())
                .setInferenceCount(totals.rows())
                .setExecutionCount(totals.runs())
                .setInferenceStats(ModelStatistics.Requests.newBuilder()
                        .setSuccess(spent(totals.successes(), successNanos))
                        .setFail(spent(
                                totals.failures().count(), totals.failures().nanos()))
                        .setQueue(spentIn(TritonPhase.QUEUE, totals))
                        .setComputeInput(spentIn(TritonPhase.COMPUTE_INPUT, totals))
                        .setComputeInfer(spentIn(TritonPhase.COMPUTE_INFER, totals))
                        .setComputeOutput(spentIn(TritonPhase.COMPUTE_OUTPUT, totals))
                        .setCacheHit(spent(0, 0))
                        .setCacheMiss(spent(0, 0)));
        totals.lastEndNanos()
                .ifPresent(end -> statistics.setLastInference(
                        clock.epochMillis() - TimeUnit.NANOSECONDS.toMillis(clock.nanoTime() - end)));
        // A run has no input or output time, since this server counts decoding and encoding for each request.
        totals.runsBySize()
                .forEach((size, runs) -> statistics
                        .addBatchStatsBuilder()
                        .setBatchSize(size)
                        .setComputeInput(spent(runs.count(), 0))
                        .setComputeInfer(spent(runs.count(), runs.nanos()))
                        .setComputeOutput(spent(runs.count(), 0)));
        if (memoryBytes > 0) {
            statistics.addMemoryUsageBuilder().setType("CPU").setByteSize(memoryBytes);
        }
        return statistics;
    }

    private static ModelStatistics.Duration spentIn(TritonPhase phase, VersionStats.Totals totals) {
        return spent(
                totals.successes(),
                phase.stages().stream()
                        .mapToLong(stage -> totals.stageNanos().getOrDefault(stage, 0L))
                        .sum());
    }

    private static ModelStatistics.Duration spent(long count, long nanos) {
        return ModelStatistics.Duration.newBuilder()
                .setCount(count)
                .setNs(nanos)
                .build();
    }
}
