package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.api.http.Reply;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.ModelRanking;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.tenant.Framework;
import dev.glasshive.core.tenant.Frameworks;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The reports that cover the whole cluster. Each asks the peers, and adds their answers to this node's statistics.
 */
public record Reports(ServerReport server, DiagnosisService diagnoses, Frameworks frameworks, Executor background) {
    /** In a cluster, every report ends with the nodes that it lacks. */
    private record Body(
            @JsonUnwrapped Record report, @Nullable List<String> unansweredNodes) {}

    private record Trend(long stepSeconds, List<TrendPoint> points) {}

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
    public PeerQuery.Responder responder() {
        return new PeerQuery.Responder(server::localSummary, diagnoses, this::localBacklogs);
    }

    CompletableFuture<Reply> status() {
        return reply(server.peers().summaries(), server::status);
    }

    CompletableFuture<Reply> workers() {
        return reply(server.peers().summaries(), server::workerList);
    }

    CompletableFuture<Reply> nodes() {
        return reply(server.peers().summaries(), server::nodeList);
    }

    CompletableFuture<Reply> trend(Duration window) {
        return reply(
                server.peers().trends(window),
                answers -> new Trend(
                        ServerTrend.STEP.toSeconds(),
                        diagnoses.trend(window, answers.byNode().values()).stream()
                                .map(point -> new TrendPoint(
                                        point.time().toString(),
                                        RankingReport.Quantiles.of(point.stats().unpack()),
                                        point.memoryBytes()))
                                .toList()));
    }

    CompletableFuture<Reply> ranking(ModelRanking.Query query) {
        return reply(
                server.peers().usage(query.window(), query.search()),
                answers -> RankingReport.of(
                        query, diagnoses.rank(query, answers.byNode().values())));
    }

    CompletableFuture<Reply> model(String name, Duration window) {
        ModelEntry model = server.catalog().entry(name);
        return reply(server.peers().modelStats(name, window), answers -> {
            ClusterModelStats stats = diagnoses.merge(model, window, answers.byNode());
            Diagnosis diagnosis = diagnoses.explain(model, window, stats);
            return ModelReport.of(
                    model, stats, DiagnosisReport.of(diagnosis, stats.recent(), window, diagnoses::timeOf));
        });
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
