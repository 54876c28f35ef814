package dev.glasshive.server.triton;

import dev.glasshive.metrics.Clock;
import dev.glasshive.server.timing.VersionTally;
import dev.glasshive.server.triton.wire.ModelStatistics;
import java.util.concurrent.TimeUnit;

/** A version's tally, as the ModelStatistics call gives it. */
public final class Statistics {
    private Statistics() {}

    public static ModelStatistics.Builder of(VersionTally.Totals totals, long memoryBytes, Clock clock) {
        long successNanos =
                totals.stageNanos().values().stream().mapToLong(Long::longValue).sum();
        ModelStatistics.Builder statistics = ModelStatistics.newBuilder()
                .setInferenceCount(totals.rows())
                .setExecutionCount(totals.runs())
                .setInferenceStats(ModelStatistics.Requests.newBuilder()
                        .setSuccess(spent(totals.successes(), successNanos))
                        .setFail(spent(
                                totals.failures().count(), totals.failures().nanos()))
                        .setQueue(spentIn(Phase.QUEUE, totals))
                        .setComputeInput(spentIn(Phase.COMPUTE_INPUT, totals))
                        .setComputeInfer(spentIn(Phase.COMPUTE_INFER, totals))
                        .setComputeOutput(spentIn(Phase.COMPUTE_OUTPUT, totals))
                        .setCacheHit(spent(0, 0))
                        .setCacheMiss(spent(0, 0)));
        totals.lastEndNanos()
                .ifPresent(end -> statistics.setLastInference(
                        clock.epochMillis() - TimeUnit.NANOSECONDS.toMillis(clock.nanoTime() - end)));
        // Decoding and encoding belong to a request here, not to its run.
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

    private static ModelStatistics.Duration spentIn(Phase phase, VersionTally.Totals totals) {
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
