package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * All that is known of one model at one moment. The causes are pure functions of this record.
 *
 * @param notReady the status of each version that is not ready, highest version first
 * @param evictors the models that it was evicted for, most frequent first; an empty name means no model in particular
 * @param lastLoss how the worker of a replica last died, if the placement history still has that
 * @param schedulerObjection why the scheduler has not placed the first replica yet, or empty
 * @param batchingOff why batching is off for the highest version, or empty
 * @param neighbour finds the model that held the compute slots; it is costly, so it is called only when needed
 * @param oldestWaitSeconds the longest wait among the requests that are waiting now
 */
record Evidence(
        ModelStats.Snapshot recent,
        ModelSettings settings,
        ModelState state,
        List<ModelStatus> notReady,
        List<String> evictors,
        Optional<String> lastLoss,
        String schedulerObjection,
        String batchingOff,
        Optional<QueueBlocker> blocker,
        Supplier<Optional<String>> neighbour,
        int waiting,
        double oldestWaitSeconds) {

    static Evidence gather(
            ModelEntry model, ClusterModelStats stats, Supplier<Optional<String>> neighbour, Instant from) {
        List<ModelVersion> versions = new ArrayList<>(model.versions());
        Collections.reverse(versions);
        ModelVersion highest = versions.get(0);
        Optional<String> lastLoss = Optional.empty();
        Map<String, Integer> evictors = new LinkedHashMap<>();
        long lastEviction = 0;
        for (ClusterModelStats.NodeEvent entry : stats.history()) {
            PlacementHistory.Event event = entry.event();
            if (event.kind() == PlacementHistory.Kind.LOST) {
                lastLoss = Optional.of(event.reason());
            } else if (event.kind() == PlacementHistory.Kind.EVICTED) {
                // Of the evictions before the window, only the last can have caused a reload in the window.
                if (lastEviction < from.toEpochMilli()) {
                    evictors.clear();
                }
                lastEviction = event.epochMillis();
                evictors.merge(event.forModel(), 1, Integer::sum);
            }
        }
        ModelGauges gauges = stats.gauges();
        return new Evidence(
                stats.recent(),
                highest.source().settings(),
                highest.status().state(),
                versions.stream()
                        .map(ModelVersion::status)
                        .filter(status -> !status.state().isReady())
                        .toList(),
                evictors.entrySet().stream()
                        .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                        .map(Map.Entry::getKey)
                        .toList(),
                lastLoss,
                stats.first(NodeModelStats::schedulerObjection).orElse(""),
                stats.replicasOf(highest.source().versionName()).values().stream()
                        .map(replica -> replica.batching().reason())
                        .max(Comparator.naturalOrder())
                        .orElse(""),
                stats.blocker(),
                neighbour,
                gauges.waiting(),
                gauges.oldestWaitNanos() / 1e9);
    }

    WindowStats now() {
        return recent.now();
    }

    /** Returns the share that so many requests are of all requests in the window. */
    double shareOf(long requests) {
        return (double) requests / (double) Math.max(1, now().requests());
    }

    String outOf(long requests) {
        return Units.count(requests) + " of " + Units.count(now().requests(), "request");
    }

    /** Returns a sentence that quotes the last error with this outcome, or empty if no such sample is kept. */
    String lastError(Outcome outcome) {
        return recent.failed().stream()
                .filter(failed -> failed.outcome() == outcome)
                .reduce((a, b) -> b)
                .map(failed -> " The last: " + failed.error())
                .orElse("");
    }
}
