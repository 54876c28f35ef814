package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeModelStats.LoadedVersion;
import dev.glasshive.core.observe.history.Stage;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One model's report. The statistics cover every version that the model has had, and the state is the highest version's. */
record ModelReport(
        String name,
        @JsonUnwrapped VersionDetails highest,
        @JsonInclude(NON_EMPTY) String updateError,
        @JsonInclude(NON_EMPTY) String framework,
        Map<String, Long> requests,
        Map<String, Double> stageSeconds,
        @JsonInclude(ALWAYS) @Nullable String slowestStage,
        @JsonUnwrapped DiagnosisReport diagnosis,
        List<VersionRow> versions,
        List<HistoryRow> history) {

    record VersionRow(String version, @JsonUnwrapped VersionDetails details) {}

    /** The workers and the batching are those of this node's replica, or else of the first peer's that has one. */
    record VersionDetails(
            String state,
            @JsonInclude(NON_EMPTY) String reason,
            @JsonInclude(NON_EMPTY) List<String> ignoredSettings,
            String runtime,
            boolean named,
            List<Integer> workers,
            long memoryBytes,
            @JsonInclude(NON_EMPTY) List<String> nodes,
            List<PlacementReport> placement,
            NodeModelStats.@Nullable BatchingStatus batching) {}

    record HistoryRow(
            String time,
            String event,
            String version,
            @JsonInclude(NON_EMPTY) String node,
            @Nullable Integer worker,
            String reason,
            @JsonInclude(NON_EMPTY) String forModel) {}

    static ModelReport of(ModelEntry model, ClusterModelStats stats, DiagnosisReport diagnosis) {
        List<VersionRow> versions = model.versions().stream()
                .map(version -> new VersionRow(version.source().versionName(), details(version, stats)))
                .toList();
        Map<String, Long> requests = new LinkedHashMap<>();
        for (Outcome outcome : EnumSet.complementOf(EnumSet.of(Outcome.NOT_FOUND))) {
            requests.put(Text.lowerCase(outcome), stats.requests(outcome));
        }
        return new ModelReport(
                model.name(),
                versions.get(versions.size() - 1).details,
                model.updateError(),
                model.framework(),
                requests,
                DiagnosisReport.byStage(stats::secondsIn),
                Arrays.stream(Stage.values())
                        .filter(stage -> stats.secondsIn(stage) > 0)
                        .max(Comparator.comparingDouble(stats::secondsIn))
                        .map(Text::lowerCase)
                        .orElse(null),
                diagnosis,
                versions,
                stats.history().stream().map(ModelReport::historyRow).toList());
    }

    private static VersionDetails details(ModelVersion version, ClusterModelStats stats) {
        ModelStatus status = version.status();
        Map<String, LoadedVersion> replicas = stats.replicasOf(version.source().versionName());
        Optional<LoadedVersion> first = replicas.values().stream().findFirst();
        return new VersionDetails(
                Text.lowerCase(status.state()),
                status.reason(),
                version.source().settings().ignored(),
                first.map(LoadedVersion::runtime).orElseGet(version::runtime),
                version.meters().attribution().scope().isNamed(),
                first.map(LoadedVersion::workers).orElse(List.of()),
                replicas.isEmpty()
                        ? version.meters().memoryBytes()
                        : replicas.values().stream()
                                .mapToLong(LoadedVersion::memoryBytes)
                                .sum(),
                replicas.keySet().stream()
                        .filter(node -> !node.isEmpty())
                        .sorted()
                        .toList(),
                version.unplacedReplicas().stream().map(PlacementReport::of).toList(),
                first.map(LoadedVersion::batching).orElse(null));
    }

    private static HistoryRow historyRow(ClusterModelStats.NodeEvent entry) {
        PlacementHistory.Event event = entry.event();
        return new HistoryRow(
                Instant.ofEpochMilli(event.epochMillis()).toString(),
                Text.lowerCase(event.kind()),
                event.version(),
                entry.node(),
                event.worker() < 0 ? null : event.worker(),
                event.reason(),
                event.forModel());
    }
}
