package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.repository.ModelSource;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * All that is known of one model at one moment. The causes are pure functions of this record.
 *
 * @param statuses the status of each version, default version first
 * @param leading the files and settings of the default version
 * @param neighbour finds the model that held the compute slots; it is costly, so it is called only when needed
 * @param fromSecond the start of the window
 * @param timeOf gives the time of a second of the history
 */
record Evidence(
        Subject subject,
        ClusterModelStats stats,
        List<ModelStatus> statuses,
        ModelSource leading,
        Supplier<Optional<String>> neighbour,
        int fromSecond,
        IntFunction<Instant> timeOf) {

    static Evidence gather(
            Subject subject,
            ClusterModelStats stats,
            Supplier<Optional<String>> neighbour,
            int fromSecond,
            IntFunction<Instant> timeOf) {
        List<ModelVersion> versions = new ArrayList<>(subject.versions());
        Collections.reverse(versions);
        Collections.swap(versions, 0, versions.indexOf(subject.leading()));
        List<ModelStatus> statuses = versions.stream().map(ModelVersion::status).toList();
        return new Evidence(subject, stats, statuses, versions.get(0).source(), neighbour, fromSecond, timeOf);
    }

    HistoryKey key() {
        return subject.key();
    }

    Objective objective() {
        return subject.model().stats().objective();
    }

    Harm harm() {
        return Harm.of(now(), objective(), subject.stats().unusualNanos());
    }

    /** Whether the version's figures are part of what is being explained. */
    boolean isAbout(VersionHistory version) {
        return key().version().isEmpty() || key().version().equals(version.label());
    }

    WindowStats now() {
        return stats.recent().now();
    }

    /** Returns the state of the default version. */
    ModelState state() {
        return statuses.get(0).state();
    }

    boolean isPython() {
        return leading.isPython();
    }

    /** Returns the flag that gives the model more processes. */
    String workersFlag() {
        return isPython() ? "--python-workers" : "--workers";
    }

    /** Returns the models that it was evicted for, most frequent first. Evictions for no model in particular are left out. */
    List<String> evictors() {
        Map<String, Integer> evictions = new LinkedHashMap<>();
        long lastEviction = 0;
        for (PlacementHistory.Event event :
                events(PlacementHistory.Kind.EVICTED).toList()) {
            // Of the evictions before the window, only the last can have caused a reload in the window.
            if (lastEviction < timeOf.apply(fromSecond).toEpochMilli()) {
                evictions.clear();
            }
            lastEviction = event.epochMillis();
            evictions.merge(event.forModel(), 1, Integer::sum);
        }
        evictions.remove("");
        return evictions.keySet().stream()
                .sorted(Comparator.comparing(evictions::get, Comparator.reverseOrder()))
                .toList();
    }

    /** Returns why it was last evicted. */
    Disruption lastEviction() {
        return events(PlacementHistory.Kind.EVICTED)
                .reduce((a, b) -> b)
                .map(event -> PlacementHistory.disruptionOf(event.reason()))
                .orElse(Disruption.MEMORY);
    }

    /** Returns how the worker of a replica last died, if the placement history still has that. */
    Optional<String> lastLoss() {
        return events(PlacementHistory.Kind.LOST).reduce((a, b) -> b).map(PlacementHistory.Event::reason);
    }

    /** Whether its files are being downloaded now. */
    boolean isDownloading() {
        return !stats.history().isEmpty()
                && stats.history().get(stats.history().size() - 1).event().kind() == PlacementHistory.Kind.DOWNLOADING;
    }

    /** Returns how long the download for its last load took, if that was most of the load's time. */
    Optional<Duration> dominantDownload() {
        Optional<Duration> found = Optional.empty();
        long start = 0;
        long end = 0;
        for (ClusterModelStats.NodeEvent each : stats.history()) {
            long millis = each.event().epochMillis();
            switch (each.event().kind()) {
                case DOWNLOADING -> start = start == 0 ? millis : start;
                case DOWNLOADED -> end = millis;
                case LOADED, LOAD_FAILED -> {
                    found = start > 0 && end - start > millis - end
                            ? Optional.of(Duration.ofMillis(end - start))
                            : Optional.empty();
                    start = 0;
                }
                default -> {}
            }
        }
        return found;
    }

    /** Returns why the scheduler has not placed the first replica yet, or an empty text. */
    String schedulerObjection() {
        return stats.first(NodeModelStats::schedulerObjection).orElse("");
    }

    /** Returns why batching is off for the default version, or an empty text. */
    String batchingOff() {
        return stats.replicasOf(leading.versionName()).values().stream()
                .map(replica -> replica.batching().reason())
                .max(Comparator.naturalOrder())
                .orElse("");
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
        return stats.recent().failed().stream()
                .filter(failed -> failed.outcome() == outcome)
                .reduce((a, b) -> b)
                .map(failed -> " The last"
                        + (failed.caller().isEmpty() ? "" : ", from the caller " + Text.quote(failed.caller())) + ": "
                        + failed.error())
                .orElse("");
    }

    /** Returns a sentence that names the callers of the rejected samples, or empty if none has a name. */
    String lastRejectedCallers() {
        List<String> callers = stats.recent().failed().stream()
                .filter(failed ->
                        failed.outcome() == Outcome.REJECTED && !failed.caller().isEmpty())
                .map(RequestSamples.Failed::caller)
                .distinct()
                .toList();
        return callers.isEmpty() ? "" : " The last rejected requests came from " + Text.quoteAll(callers) + ".";
    }

    private Stream<PlacementHistory.Event> events(PlacementHistory.Kind kind) {
        return stats.history().stream().map(ClusterModelStats.NodeEvent::event).filter(event -> event.kind() == kind);
    }
}
