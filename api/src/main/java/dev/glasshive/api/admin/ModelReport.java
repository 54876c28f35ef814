package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeModelStats.LoadedVersion;
import dev.glasshive.core.observe.diagnosis.Subject;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The report of a model, of one version, or of a vmodel. A model's statistics cover every version that it has had, and
 * its state is the default version's. A vmodel's cover the requests that came through it, and its state is its active
 * model's.
 *
 * @param version null unless the report is of one version
 * @param activeModel null unless the report is of a vmodel
 * @param served the versions that have had requests in the last hour, in the order of their first ones
 */
record ModelReport(
        String name,
        @JsonUnwrapped VersionDetails leading,
        @JsonInclude(NON_EMPTY) String updateError,
        @JsonInclude(NON_EMPTY) List<String> warnings,
        @JsonInclude(NON_EMPTY) String framework,
        Map<String, Long> requests,
        Map<String, Double> stageSeconds,
        @JsonInclude(ALWAYS) @Nullable String slowestStage,
        @JsonUnwrapped DiagnosisReport diagnosis,
        List<VersionRow> versions,
        List<HistoryRow> history,
        @Nullable String version,
        String defaultVersion,
        @Nullable String activeModel,
        @JsonInclude(ALWAYS) @Nullable ObjectiveRow objective,
        List<ServedRow> served,
        List<IncidentReport.Row> incidents,
        @JsonInclude(NON_EMPTY) List<StepRow> steps) {
    /** {@code share} is the step's part of the time that replies waited for steps. */
    record StepRow(
            int step,
            String model,
            long requests,
            long errors,
            @JsonInclude(ALWAYS) @Nullable Double meanSeconds,
            double share) {}

    /** The objective, and how many of the window's requests missed it. */
    record ObjectiveRow(
            @Nullable Double latencySeconds,
            @Nullable Double percentile,
            @Nullable Double success,
            long requests,
            long slowRequests,
            long failedRequests,
            boolean met) {}

    /**
     * One version's figures in the window, and in the last hour.
     *
     * @param model null unless the report is of a vmodel
     * @param replaced whether its files have since been replaced
     */
    record ServedRow(
            @Nullable String model,
            String version,
            boolean replaced,
            String since,
            RankingReport.Quantiles now,
            RankingReport.Quantiles hour,
            long nonFiniteRequests) {}

    /** {@code recent} are its figures in the window. */
    record VersionRow(String version, @JsonUnwrapped VersionDetails details, RankingReport.Quantiles recent) {}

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

    static ModelReport of(
            Subject subject,
            ClusterModelStats stats,
            DiagnosisReport diagnosis,
            List<Incident> incidents,
            IntFunction<Instant> timeOf) {
        ModelEntry model = subject.model();
        HistoryKey key = subject.key();
        List<VersionRow> versions = subject.versions().stream()
                .map(version -> new VersionRow(
                        version.source().versionName(), details(version, stats), recentOf(version, subject, stats)))
                .toList();
        Map<String, Long> requests = new LinkedHashMap<>();
        for (Outcome outcome : EnumSet.complementOf(EnumSet.of(Outcome.NOT_FOUND))) {
            requests.put(Text.lowerCase(outcome), stats.requests(outcome));
        }
        return new ModelReport(
                key.name(),
                details(subject.leading(), stats),
                Optional.ofNullable(model.passedOver())
                        .filter(wanted -> model.updateError().isEmpty())
                        .map(wanted -> wanted.status().reason())
                        .orElse(model.updateError()),
                model.versions().stream()
                        .flatMap(each -> each.warnings().stream())
                        .distinct()
                        .toList(),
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
                stats.history().stream().map(ModelReport::historyRow).toList(),
                Text.emptyToNull(key.version()),
                model.defaultVersion().key().version(),
                key.isVModel() ? model.name() : null,
                objectiveRow(model.stats().harmIn(stats.recent().now())),
                stats.recent().versions().stream()
                        .map(served -> servedRow(served, timeOf))
                        .toList(),
                IncidentReport.rows(incidents),
                subject.leading()
                        .source()
                        .settings()
                        .pipeline()
                        .map(graph -> stepRows(graph, stats))
                        .orElse(List.of()));
    }

    private static List<StepRow> stepRows(PipelineGraph graph, ClusterModelStats stats) {
        List<StepStats.Sums> sums = stats.steps(graph.steps().size());
        double waited =
                sums.stream().mapToDouble(StepStats.Sums::criticalSeconds).sum();
        return graph.steps().stream()
                .map(step -> {
                    StepStats.Sums own = sums.get(step.number() - 1);
                    return new StepRow(
                            step.number(),
                            step.model(),
                            own.requests(),
                            own.errors(),
                            own.requests() == 0 ? null : own.seconds() / (double) own.requests(),
                            waited == 0 ? 0 : own.criticalSeconds() / waited);
                })
                .toList();
    }

    private static RankingReport.Quantiles recentOf(ModelVersion version, Subject subject, ClusterModelStats stats) {
        return RankingReport.Quantiles.of(stats.recent().versions().stream()
                .filter(served -> !served.replaced()
                        && served.version().equals(version.source().versionName())
                        && (served.model().isEmpty()
                                || served.model().equals(subject.model().name())))
                .findFirst()
                .map(VersionHistory::now)
                .orElseGet(WindowStats::new));
    }

    private static @Nullable ObjectiveRow objectiveRow(Harm harm) {
        Objective objective = harm.objective();
        boolean timed = objective.latency().isPresent();
        return !objective.isSet()
                ? null
                : new ObjectiveRow(
                        objective.latency().map(limit -> limit.toNanos() / 1e9).orElse(null),
                        timed ? objective.percentile() : null,
                        objective.success().orElse(null),
                        harm.requests(),
                        timed ? harm.slow() + harm.expiredLate() : 0,
                        harm.failed(),
                        !harm.missesLatencyObjective() && !(objective.success().isPresent() && harm.failsTooOften()));
    }

    private static ServedRow servedRow(VersionHistory served, IntFunction<Instant> timeOf) {
        return new ServedRow(
                Text.emptyToNull(served.model()),
                served.version(),
                served.replaced(),
                timeOf.apply(served.firstSecond())
                        .truncatedTo(ChronoUnit.SECONDS)
                        .toString(),
                RankingReport.Quantiles.of(served.now()),
                RankingReport.Quantiles.of(served.hour()),
                served.now().count(ModelOccurrence.NON_FINITE));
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
