package dev.glasshive.core.execution;

import dev.glasshive.core.observe.metrics.WorkerState;
import dev.glasshive.core.repository.ModelSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The status of one worker process, for the operator.
 *
 * @param pool empty for a JVM
 * @param models the versions of which it holds a replica
 * @param queued the requests that it has been sent and has not answered
 * @param lastExit how its predecessor ended, or empty if it has none
 */
public record WorkerStatus(
        int id,
        Optional<WorkerPool> pool,
        WorkerState state,
        OptionalLong pid,
        List<ModelSource> models,
        int queued,
        long restarts,
        String lastExit,
        ProcessStats stats) {

    /** What the process measured of itself at its last heartbeat. */
    public record ProcessStats(
            long rssBytes, double cpuSeconds, double gcPauseSeconds, int localQueue, Map<String, Double> agent) {
        public static final ProcessStats NONE = new ProcessStats(0, 0, 0, 0, Map.of());
    }
}
