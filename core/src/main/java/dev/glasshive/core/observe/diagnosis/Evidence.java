package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Testimony;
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
 * All that is known of one model at one moment. The causes are plain functions of it.
 *
 * @param notReady the state of each version that is not ready, the highest first
 * @param evictors for whom it was evicted, the most frequent first; an empty name for nobody
 * @param lastLoss how the worker of a copy last died, as far as its history goes back
 * @param held what the scheduler says against a copy that it has not placed yet; empty if there is none
 * @param neighbour is costly, and asked only if the requests have waited for other models
 * @param oldestWaitSeconds of the requests that wait now
 */
record Evidence(
        ModelStats.Review review,
        ModelSettings settings,
        ModelState state,
        List<ModelStatus> notReady,
        List<String> evictors,
        Optional<String> lastLoss,
        String held,
        String batchingOff,
        Optional<QueueBlocker> holdUp,
        Supplier<Optional<String>> neighbour,
        int waiting,
        double oldestWaitSeconds) {

    static Evidence gather(
            ModelEntry model, ClusterModelStats file, Supplier<Optional<String>> neighbour, Instant from) {
        List<ModelVersion> versions = new ArrayList<>(model.versions());
        Collections.reverse(versions);
        ModelVersion highest = versions.get(0);
        Optional<String> lastLoss = Optional.empty();
        Map<String, Integer> evictors = new LinkedHashMap<>();
        long lastEviction = 0;
        for (ClusterModelStats.Entry entry : file.history()) {
            PlacementHistory.Event event = entry.event();
            if (event.kind() == PlacementHistory.Kind.LOST) {
                lastLoss = Optional.of(event.reason());
            } else if (event.kind() == PlacementHistory.Kind.EVICTED) {
                // Of those before the window only the last can have caused a reload in it.
                if (lastEviction < from.toEpochMilli()) {
                    evictors.clear();
                }
                lastEviction = event.epochMillis();
                evictors.merge(event.forModel(), 1, Integer::sum);
            }
        }
        return new Evidence(
                file.review(),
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
                file.first(Testimony::getHeld).orElse(""),
                file.copiesOf(highest.source().versionName()).values().stream()
                        .map(Testimony.Held::getBatchingOff)
                        .max(Comparator.naturalOrder())
                        .orElse(""),
                file.holdUp(),
                neighbour,
                file.waiting(),
                file.oldestWaitNanos() / 1e9);
    }

    WindowStats now() {
        return review.now();
    }

    /** Of the window's requests. */
    double shareOf(long requests) {
        return (double) requests / (double) Math.max(1, now().requests());
    }

    String outOf(long requests) {
        return Units.count(requests) + " of " + Units.count(now().requests(), "request");
    }

    /** As a sentence to add; empty if none is kept. */
    String lastError(Outcome outcome) {
        return review.failed().stream()
                .filter(failed -> failed.outcome() == outcome)
                .reduce((a, b) -> b)
                .map(failed -> " The last: " + failed.error())
                .orElse("");
    }
}
