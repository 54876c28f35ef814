package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.Question.Subject;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * Carries the questions of a {@link PeerQuery} to the other nodes, and answers theirs. An answer may list 100,000 models,
 * so answers are made and converted on the background executor.
 */
public final class PeerReports implements PeerQuery {
    private final Broadcaster cluster;
    private final HistoryBudget budget;
    private final Clock clock;
    private final Executor background;

    /** This node's connection to the rest of the cluster. */
    public interface Broadcaster {
        String nodeId();

        NodeSummary.ClusterRole role();

        /** Sends the question to every other node. The future never fails. */
        CompletableFuture<Answers<Answer>> ask(Question question);
    }

    public PeerReports(Broadcaster cluster, HistoryBudget budget, Clock clock, Executor background) {
        this.cluster = cluster;
        this.budget = budget;
        this.clock = clock;
        this.background = background;
    }

    @Override
    public String nodeId() {
        return cluster.nodeId();
    }

    @Override
    public NodeSummary.ClusterRole role() {
        return cluster.role();
    }

    @Override
    public CompletableFuture<Answers<NodeSummary>> summaries() {
        return ask(Subject.STATUS, Duration.ZERO, "", answer -> StatsCodec.decode(answer.getStatus()));
    }

    @Override
    public CompletableFuture<Answers<List<ServerTrend.Point>>> trends(Duration window) {
        return ask(Subject.TREND, window, "", answer -> codec().decodeTrend(answer.getTrendList()));
    }

    @Override
    public CompletableFuture<Answers<List<ModelUsage>>> usage(Duration window, String search) {
        return ask(
                Subject.RANKING,
                window,
                search,
                answer ->
                        answer.getTalliesList().stream().map(StatsCodec::decode).toList());
    }

    @Override
    public CompletableFuture<Answers<NodeModelStats>> modelStats(String name, Duration window) {
        return ask(Subject.MODEL, window, name, answer -> codec().decode(answer.getTestimony()));
    }

    @Override
    public CompletableFuture<Answers<Map<String, Long>>> backlogs() {
        return ask(Subject.FRAMEWORKS, Duration.ZERO, "", Answer::getBacklogsMap);
    }

    /** Returns the handler of the other nodes' questions. */
    public Function<Question, CompletableFuture<Answer>> answerWith(Responder local) {
        return question -> CompletableFuture.supplyAsync(() -> answer(question, local), background);
    }

    private Answer answer(Question question, Responder local) {
        Duration window = Duration.ofSeconds(question.getWindowSeconds());
        String name = question.getName();
        Answer.Builder answer = Answer.newBuilder();
        switch (question.getSubject()) {
            case STATUS -> answer.setStatus(StatsCodec.encode(local.localSummary()));
            case TREND -> answer.addAllTrend(StatsCodec.encodeTrend(local.localTrend(window)));
            case RANKING ->
                local.localUsage(window, name).forEach(usage -> answer.addTallies(StatsCodec.encode(usage)));
            case MODEL ->
                local.localModelStats(name, window)
                        .ifPresent(stats -> answer.setTestimony(codec().encode(name, stats)));
            case FRAMEWORKS -> answer.putAllBacklogs(local.localBacklogs());
            // An empty answer would pass for zeros. After a refusal, the asking node lists this one as unanswered.
            default -> throw Refusal.invalid("this node does not know the question");
        }
        return answer.build();
    }

    private <T> CompletableFuture<Answers<T>> ask(
            Subject subject, Duration window, String name, Function<Answer, T> decode) {
        Question question = Question.newBuilder()
                .setSubject(subject)
                .setWindowSeconds(window.toSeconds())
                .setName(name)
                .build();
        return cluster.ask(question)
                .thenApplyAsync(
                        answers -> {
                            Map<String, T> byNode = new LinkedHashMap<>();
                            answers.byNode().forEach((node, answer) -> byNode.put(node, decode.apply(answer)));
                            return new Answers<>(byNode, answers.unanswered());
                        },
                        background);
    }

    private StatsCodec codec() {
        return new StatsCodec(budget.currentSecond(), clock.epochMillis());
    }
}
