package dev.glasshive.api.service;

import dev.glasshive.api.service.wire.ModelStatistics;
import dev.glasshive.core.observe.history.TritonPhase;
import dev.glasshive.core.observe.history.VersionStats;
import dev.glasshive.metrics.Clock;
import java.util.concurrent.TimeUnit;

/** Converts a version's statistics to the reply of the ModelStatistics call. */
final class TritonStatistics {
    private TritonStatistics() {}

    static ModelStatistics.Builder of(VersionStats.Totals totals, long memoryBytes, Clock clock) {
        long successNanos =
                totals.stageNanos().values().stream().mapToLong(Long::longValue).sum();
        ModelStatistics.Builder statistics = ModelStatistics.newBuilder()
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
