package dev.glasshive.api.admin;

import dev.glasshive.api.http.Reply;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.Tally;
import dev.glasshive.cluster.wire.Testimony;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.ModelRanking;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.Framework;
import dev.glasshive.core.tenant.Frameworks;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The reports that cover the whole cluster: each asks the other nodes, and adds their answers to this one's figures. */
public final class Reports {
    final ServerReport server;
    private final DiagnosisService insight;
    private final Catalog catalog;
    private final Frameworks frameworks;
    private final PeerQuery colleagues;
    private final Executor background;

    public Reports(ServerReport server, DiagnosisService insight, Frameworks frameworks, Executor background) {
        this.server = server;
        this.insight = insight;
        this.catalog = server.catalog();
        this.frameworks = frameworks;
        this.colleagues = server.colleagues();
        this.background = background;
    }

    /** For another node's report. */
    public CompletableFuture<Answer> answer(Question question) {
        Duration window = Duration.ofSeconds(question.getWindowSeconds());
        return CompletableFuture.supplyAsync(
                () -> {
                    Answer.Builder answer = Answer.newBuilder();
                    switch (question.getSubject()) {
                        case STATUS -> answer.setStatus(server.own());
                        case TREND -> answer.addAllTrend(insight.trendSteps(window));
                        case RANKING -> answer.addAllTallies(insight.tallies(window, question.getName()));
                        case MODEL -> {
                            if (catalog.has(question.getName())) {
                                answer.setTestimony(insight.testify(catalog.entry(question.getName()), window));
                            }
                        }
                        case FRAMEWORKS -> answer.putAllBacklogs(backlogs());
                        default -> throw Refusal.invalid("this node does not know the question");
                    }
                    return answer.build();
                },
                background);
    }

    CompletableFuture<Reply> status() {
        return gather(about(Question.Subject.STATUS), others -> json -> server.writeAll(json, others));
    }

    CompletableFuture<Reply> workers() {
        return gather(about(Question.Subject.STATUS), others -> json -> server.writeWorkers(json, others));
    }

    CompletableFuture<Reply> nodes() {
        return gather(about(Question.Subject.STATUS), others -> json -> server.writeNodes(json, others));
    }

    CompletableFuture<Reply> trend(Duration window) {
        return gather(about(Question.Subject.TREND).setWindowSeconds(window.toSeconds()), others -> json -> {
            json.writeNumberField("step_seconds", ServerTrend.STEP.toSeconds());
            json.writeArrayFieldStart("points");
            for (ServerTrend.Point point :
                    insight.trend(window, others.each(Answer::getTrendList).toList())) {
                json.writeStartObject();
                json.writeStringField("time", point.time().toString());
                RankingReport.writeQuantiles(json, WindowStats.unpack(point.figures()));
                json.writeNumberField("memory_used_bytes", point.memoryBytes());
                json.writeEndObject();
            }
            json.writeEndArray();
        });
    }

    CompletableFuture<Reply> ranking(ModelRanking.Query query) {
        return gather(
                about(Question.Subject.RANKING)
                        .setWindowSeconds(query.window().toSeconds())
                        .setName(query.search()),
                others -> new RankingReport(
                        query,
                        insight.rank(
                                query,
                                others.each(Answer::getTalliesList)
                                        .flatMap(List::stream)
                                        .collect(Collectors.groupingBy(Tally::getName)))));
    }

    CompletableFuture<Reply> model(String name, Duration window) {
        ModelEntry model = catalog.entry(name);
        return gather(
                about(Question.Subject.MODEL)
                        .setWindowSeconds(window.toSeconds())
                        .setName(name),
                others -> {
                    Map<String, Testimony> testimonies = new LinkedHashMap<>();
                    others.byNode().forEach((node, answer) -> testimonies.put(node, answer.getTestimony()));
                    Diagnosis diagnosis = insight.explain(model, window, testimonies);
                    return new ModelReport(model, diagnosis.file(), new DiagnosisReport(diagnosis, window, insight));
                });
    }

    CompletableFuture<Reply> frameworks() {
        return gather(about(Question.Subject.FRAMEWORKS), others -> json -> {
            Map<String, Long> backlogs = backlogs();
            others.each(Answer::getBacklogsMap).forEach(backlogs::putAll);
            json.writeArrayFieldStart("frameworks");
            for (Framework framework : frameworks.list()) {
                json.writeStartObject();
                json.writeStringField("id", framework.id());
                json.writeStringField("name", framework.name());
                json.writeBooleanField("subscribed", backlogs.containsKey(framework.id()));
                json.writeNumberField("models", framework.modelCount());
                json.writeNumberField("vmodels", framework.vmodelCount());
                json.writeNumberField("event_backlog", backlogs.getOrDefault(framework.id(), framework.backlog()));
                Json.unlessEmpty(json, "node", framework.node());
                json.writeEndObject();
            }
            json.writeEndArray();
        });
    }

    private Map<String, Long> backlogs() {
        Map<String, Long> backlogs = new HashMap<>();
        frameworks.list().stream()
                .filter(Framework::isSubscribed)
                .forEach(framework -> backlogs.put(framework.id(), framework.backlog()));
        return backlogs;
    }

    private static Question.Builder about(Question.Subject subject) {
        return Question.newBuilder().setSubject(subject);
    }

    /** {@code report} gives the fields of the reply. */
    private CompletableFuture<Reply> gather(
            Question.Builder question, Function<PeerQuery.Answers, Json.Content> report) {
        return colleagues
                .ask(question.build())
                .thenApplyAsync(
                        others -> {
                            Json.Content fields = report.apply(others);
                            return Reply.json(200, Json.object(json -> {
                                fields.writeTo(json);
                                if (colleagues.isCluster()) {
                                    Json.field(json, "unanswered_nodes", Json.array(others.silent()));
                                }
                            }));
                        },
                        background);
    }
}
