package dev.glasshive.core.execution;

import dev.glasshive.core.observe.metrics.WorkerState;
import dev.glasshive.core.repository.ModelSource;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * One worker process, for the operator.
 *
 * @param models the versions of which it holds a copy
 * @param queued requests sent to it and unanswered
 * @param lastExit how its predecessor ended; empty if it has none
 */
public record WorkerStatus(
        int id,
        WorkerState state,
        OptionalLong pid,
        List<ModelSource> models,
        int queued,
        long restarts,
        String lastExit,
        ProcessStats stats) {

    /** What the process last said of itself. */
    public record ProcessStats(
            long rssBytes, double cpuSeconds, double gcPauseSeconds, int localQueue, Map<String, Double> agent) {
        public static final ProcessStats NONE = new ProcessStats(0, 0, 0, 0, Map.of());
    }
}
