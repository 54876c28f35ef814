package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.api.http.Reply;
import dev.glasshive.common.Json;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.ModelRanking;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.diagnosis.Subject;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.incident.IncidentDetector;
import dev.glasshive.core.tenant.Framework;
import dev.glasshive.core.tenant.Frameworks;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The reports that cover the whole cluster. Each asks the peers, and adds their answers to this node's statistics.
 */
public record Reports(
        ServerReport server,
        DiagnosisService diagnoses,
        IncidentDetector detector,
        Frameworks frameworks,
        Executor background) {
    /** In a cluster, every report ends with the nodes that it lacks. */
    private record Body(
            @JsonUnwrapped Record report, @Nullable List<String> unansweredNodes) {}

    private record Trend(long stepSeconds, List<TrendPoint> points, List<MarkRow> marks) {}

    /** What has happened in a window on all nodes. The incidents are worst first. */
    private record Events(List<Mark> marks, List<Incident> incidents) {}

    private record TrendPoint(String time, @JsonUnwrapped RankingReport.Quantiles quantiles, long memoryUsedBytes) {}

    private record FrameworkList(List<FrameworkRow> frameworks) {}

    private record FrameworkRow(
            String id,
            String name,
            boolean subscribed,
            int models,
            int vmodels,
            long eventBacklog,
            @JsonInclude(NON_EMPTY) String node) {}

    /** Returns what this node needs to answer when a peer makes a report. */
    public PeerQuery.Responder responder(Supplier<String> rollouts) {
        return new PeerQuery.Responder(
                server::localSummary, diagnoses, this::localBacklogs, detector::findings, rollouts);
    }

    CompletableFuture<Reply> status() {
        CompletableFuture<PeerQuery.Answers<NodeSummary>> asked = server.peers().summaries();
        return ongoingIncidents().thenCompose(incidents -> reply(asked, answers -> server.status(answers, incidents)));
    }

    CompletableFuture<Reply> incidents(Duration window) {
        return reply(
                server.peers().findings(window),
                answers -> IncidentReport.of(
                        detector.findings(window).plus(answers.byNode().values()), window));
    }

    CompletableFuture<Reply> catalog() {
        return reply(
                server.peers().lastUses(),
                answers -> CatalogReport.of(
                        server.catalog(),
                        server.repository().source(),
                        Stream.concat(Stream.of(diagnoses.lastUses()), answers.byNode().values().stream())
                                .toList()));
    }

    CompletableFuture<Reply> workers() {
        return reply(server.peers().summaries(), server::workerList);
    }

    CompletableFuture<Reply> nodes() {
        return reply(server.peers().summaries(), server::nodeList);
    }

    CompletableFuture<Reply> trend(Duration window) {
        CompletableFuture<PeerQuery.Answers<List<ServerTrend.Point>>> asked =
                server.peers().trends(window);
        return events(window, List.of())
                .thenCompose(events -> reply(
                        asked,
                        answers -> new Trend(
                                ServerTrend.stepOf(window).toSeconds(),
                                diagnoses.trend(window, answers.byNode().values()).stream()
                                        .map(point -> new TrendPoint(
                                                point.time().toString(),
                                                RankingReport.Quantiles.of(
                                                        point.stats().unpack()),
                                                point.memoryBytes()))
                                        .toList(),
                                MarkRow.of(events.marks, events.incidents))));
    }

    CompletableFuture<Reply> ranking(ModelRanking.Query query) {
        return reply(
                server.peers().usage(query.window(), query.search()),
                answers -> RankingReport.of(
                        query, diagnoses.rank(query, answers.byNode().values())));
    }

    /** The name may be a vmodel's. {@code version} is empty for all versions. */
    CompletableFuture<Reply> model(String name, String version, Duration window) {
        Subject subject = diagnoses.resolve(name, version);
        CompletableFuture<PeerQuery.Answers<NodeModelStats>> asked =
                server.peers().modelStats(subject.key(), window);
        // A model's charts show the last hour at least.
        Duration charted = Collections.max(List.of(window, HistoryBudget.IN_MEMORY));
        return events(charted, List.of(subject.key().name(), subject.model().name()))
                .thenCompose(events -> reply(asked, answers -> {
                    ClusterModelStats stats = diagnoses.merge(subject, window, answers.byNode());
                    Diagnosis diagnosis = diagnoses.explain(subject, window, stats);
                    List<Incident> marked = events.incidents.stream()
                            .filter(incident -> incident.involves(subject.key()))
                            .toList();
                    List<Incident> involving =
                            marked.stream().filter(Incident::isOngoing).toList();
                    Diagnosis inContext = involving.isEmpty() ? diagnosis : diagnosis.during(involving.get(0), name);
                    return ModelReport.of(
                            subject,
                            stats,
                            DiagnosisReport.of(
                                    inContext,
                                    stats.recent(),
                                    window,
                                    MarkRow.of(events.marks, marked),
                                    diagnoses::timeOf),
                            involving,
                            diagnoses::timeOf);
                }));
    }

    CompletableFuture<Reply> frameworkList() {
        return reply(server.peers().backlogs(), answers -> {
            Map<String, Long> backlogs = localBacklogs();
            answers.byNode().values().forEach(backlogs::putAll);
            return new FrameworkList(frameworks.list().stream()
                    .map(framework -> new FrameworkRow(
                            framework.id(),
                            framework.name(),
                            backlogs.containsKey(framework.id()),
                            framework.modelCount(),
                            framework.vmodelCount(),
                            backlogs.getOrDefault(framework.id(), framework.backlog()),
                            framework.node()))
                    .toList());
        });
    }

    private CompletableFuture<Events> events(Duration window, List<String> models) {
        PeerQuery peers = server.peers();
        return peers.marks(window, models)
                .thenCombineAsync(
                        peers.findings(window),
                        (marks, findings) -> {
                            Map<String, List<Mark>> byNode = new LinkedHashMap<>();
                            byNode.put(peers.nodeId(), diagnoses.marks(window, models));
                            byNode.putAll(marks.byNode());
                            return new Events(
                                    Mark.merge(byNode),
                                    detector.findings(window)
                                            .plus(findings.byNode().values())
                                            .incidents());
                        },
                        background);
    }

    private CompletableFuture<List<Incident>> ongoingIncidents() {
        return server.peers()
                .findings(Duration.ZERO)
                .thenApplyAsync(
                        answers -> detector.findings(Duration.ZERO)
                                .plus(answers.byNode().values())
                                .ongoing(),
                        background);
    }

    private Map<String, Long> localBacklogs() {
        Map<String, Long> backlogs = new HashMap<>();
        frameworks.list().stream()
                .filter(Framework::isSubscribed)
                .forEach(framework -> backlogs.put(framework.id(), framework.backlog()));
        return backlogs;
    }

    private <T> CompletableFuture<Reply> reply(
            CompletableFuture<PeerQuery.Answers<T>> asked, Function<PeerQuery.Answers<T>, Record> report) {
        return asked.thenApplyAsync(
                answers -> Reply.json(
                        200,
                        Json.of(new Body(
                                report.apply(answers),
                                server.peers().nodeId().isEmpty() ? null : answers.unanswered()))),
                background);
    }
}
