package dev.glasshive.core.observe.diagnosis;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.scheduler.Reason;
import dev.glasshive.scheduler.plugin.Demand;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * All that one node knows of one model. Times are on this node's clock, even if the record describes a peer.
 *
 * @param requests the count of every outcome since the node started
 * @param stageSeconds the time in every stage since the node started
 * @param schedulerObjection why the scheduler has not placed the first replica yet, or empty
 * @param neighbour the model that kept this one from the compute slots, or empty
 * @param steps empty unless it is a loaded pipeline
 */
public record NodeModelStats(
        ModelStats.Snapshot recent,
        ModelGauges gauges,
        Map<Outcome, Long> requests,
        Map<Stage, Double> stageSeconds,
        List<PlacementHistory.Event> history,
        List<LoadedVersion> replicas,
        String schedulerObjection,
        QueueBlocker blocker,
        String neighbour,
        List<StepStats.Sums> steps) {
    /** A version that the node has in memory. It has no workers if it runs in the server beside them. */
    public record LoadedVersion(
            String version, String runtime, List<Integer> workers, long memoryBytes, BatchingStatus batching) {}

    /** Whether a version's requests are merged, and if not, why. The model's report shows this record as JSON. */
    public record BatchingStatus(
            String state,
            @JsonInclude(JsonInclude.Include.NON_EMPTY) String reason) {}

    /** Reads a model of this node. {@code neighbour} is called only if a version is in memory. */
    static NodeModelStats of(
            Subject subject,
            ModelStats.Snapshot recent,
            Instant windowStart,
            long nowNanos,
            Supplier<String> neighbour) {
        ModelEntry model = subject.model();
        ModelStats stats = subject.stats();
        List<ModelVersion> versions = new ArrayList<>(subject.versions());
        List<LoadedVersion> replicas =
                versions.stream().flatMap(version -> loaded(version).stream()).toList();
        Collections.reverse(versions);
        return new NodeModelStats(
                recent,
                ModelGauges.of(model, nowNanos),
                Stream.of(Outcome.values()).collect(Collectors.toMap(outcome -> outcome, stats::requests)),
                Stage.mapOf(stats::secondsIn),
                model.history().events(),
                replicas,
                Reason.summarise(versions.stream()
                        .flatMap(version -> version.unplacedReplicas().stream())
                        .filter(ticket -> ticket.need() == Demand.Need.FIRST
                                && ticket.part().isPresent())
                        .flatMap(ticket -> ticket.reasons().stream())
                        .toList()),
                model.blocker().orElse(new QueueBlocker(false, Optional.empty())),
                replicas.isEmpty() ? "" : neighbour.get(),
                Optional.ofNullable(subject.leading().snapshot().loaded())
                        .map(loaded -> loaded.stepsSince(windowStart))
                        .orElse(List.of()));
    }

    private static Optional<LoadedVersion> loaded(ModelVersion version) {
        return version.mergePolicy()
                .map(policy -> new LoadedVersion(
                        version.source().versionName(),
                        version.runtime(),
                        version.holders().stream()
                                .filter(id -> id != Worker.SERVER)
                                .toList(),
                        version.meters().memoryBytes(),
                        new BatchingStatus(
                                Text.lowerCase(policy.state()), Objects.requireNonNullElse(policy.reasonOff(), ""))));
    }
}
