package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.Question.Subject;
import dev.glasshive.core.observe.diagnosis.Findings;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.diagnosis.PeerQuery.Answers;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Carries the questions of a {@link PeerQuery} to the other nodes, and answers theirs. An answer may list 100,000 models,
 * so answers are made and converted on the background executor.
 *
 * @param roles gives this node's present role in the cluster
 */
public record PeerReports(
        MemberList members,
        Supplier<NodeSummary.ClusterRole> roles,
        HistoryBudget budget,
        Clock clock,
        Executor background)
        implements PeerQuery {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    @Override
    public String nodeId() {
        return members.selfId();
    }

    @Override
    public NodeSummary.ClusterRole role() {
        return roles.get();
    }

    @Override
    public CompletableFuture<Answers<NodeSummary>> summaries() {
        return ask(question(Subject.STATUS, Duration.ZERO), answer -> StatsCodec.decode(answer.getStatus()));
    }

    @Override
    public CompletableFuture<Answers<List<ServerTrend.Point>>> trends(Duration window) {
        return ask(question(Subject.TREND, window), answer -> codec(false).decodeTrend(answer.getTrendList()));
    }

    @Override
    public CompletableFuture<Answers<List<ModelUsage>>> usage(Duration window, String search) {
        return ask(
                question(Subject.RANKING, window).setName(search),
                answer -> answer.getSummariesList().stream()
                        .map(StatsCodec::decode)
                        .toList());
    }

    @Override
    public CompletableFuture<Answers<NodeModelStats>> modelStats(HistoryKey key, Duration window) {
        Subject subject = key.isVModel() ? Subject.VMODEL : key.version().isEmpty() ? Subject.MODEL : Subject.VERSION;
        return ask(
                question(subject, window).setName(key.name()).setVersion(key.version()),
                answer -> codec(false).decode(answer.getDetail()));
    }

    @Override
    public CompletableFuture<Answers<Findings>> findings(Duration window) {
        return ask(
                question(Subject.INCIDENTS, window), answer -> findingsCodec().decode(answer));
    }

    @Override
    public CompletableFuture<Answers<List<Mark>>> marks(Duration window, List<String> models) {
        return ask(
                question(Subject.MARKS, window).addAllMarked(models),
                answer -> findingsCodec().decodeMarks(answer));
    }

    @Override
    public CompletableFuture<Answers<Map<String, Long>>> backlogs() {
        return ask(question(Subject.FRAMEWORKS, Duration.ZERO), Answer::getBacklogsMap);
    }

    @Override
    public CompletableFuture<Answers<String>> rollouts() {
        return ask(question(Subject.ROLLOUTS, Duration.ZERO), Answer::getRolloutsJson);
    }

    @Override
    public CompletableFuture<Answers<Map<String, Long>>> lastUses() {
        return ask(question(Subject.LAST_USES, Duration.ZERO), Answer::getLastUsesMap);
    }

    /** Returns the handler of the other nodes' questions. */
    public Function<Question, CompletableFuture<Answer>> answerWith(Responder local) {
        return question -> CompletableFuture.supplyAsync(() -> answer(question, local), background);
    }

    private Answer answer(Question question, Responder local) {
        Duration window = Duration.ofSeconds(question.getWindowSeconds());
        String name = question.getName();
        StatsCodec codec = codec(!question.getSkipsUnknownFigures());
        Answer.Builder answer = Answer.newBuilder();
        switch (question.getSubject()) {
            case STATUS -> answer.setStatus(StatsCodec.encode(local.summary().get()));
            case TREND -> answer.addAllTrend(codec.encodeTrend(local.diagnoses().trend(window, List.of())));
            case RANKING ->
                local.diagnoses().usage(window, name).forEach(usage -> answer.addSummaries(codec.encode(usage)));
            case MODEL, VERSION, VMODEL ->
                local.diagnoses()
                        .modelStats(
                                new HistoryKey(name, question.getVersion(), question.getSubject() == Subject.VMODEL),
                                window)
                        .ifPresent(stats -> answer.setDetail(codec.encode(name, stats)));
            case INCIDENTS -> findingsCodec().encode(local.findings().apply(window), answer);
            case MARKS ->
                local.diagnoses()
                        .marks(window, question.getMarkedList())
                        .forEach(mark -> answer.addMarks(findingsCodec().encode(mark)));
            case ROLLOUTS -> answer.setRolloutsJson(local.rollouts().get());
            case LAST_USES -> answer.putAllLastUses(local.diagnoses().lastUses());
            case FRAMEWORKS -> answer.putAllBacklogs(local.backlogs().get());
            // An empty answer would pass for zeros. After a refusal, the asking node lists this one as unanswered.
            default -> throw Refusal.invalid("this node does not know the question");
        }
        return answer.build();
    }

    private static Question.Builder question(Subject subject, Duration window) {
        return Question.newBuilder()
                .setSubject(subject)
                .setWindowSeconds(window.toSeconds())
                .setSkipsUnknownFigures(true);
    }

    private <T> CompletableFuture<Answers<T>> ask(Question.Builder asked, Function<Answer, T> decode) {
        Question question = asked.build();
        Map<String, Answer> answers = new ConcurrentSkipListMap<>();
        Set<String> unanswered = new ConcurrentSkipListSet<>();
        members.others().forEach(link -> unanswered.add(link.id()));
        CompletableFuture<?>[] calls = members.others()
                .filter(NodeLink::isUsable)
                .map(link -> link.ask(NodeMethod.ASK, question, Answer.parser(), TIMEOUT)
                        .thenAccept(answer -> {
                            answers.put(link.id(), answer);
                            unanswered.remove(link.id());
                        }))
                .toArray(CompletableFuture<?>[]::new);
        return CompletableFuture.allOf(calls)
                .handleAsync(
                        (all, failure) -> {
                            Map<String, T> byNode = new LinkedHashMap<>();
                            answers.forEach((node, answer) -> byNode.put(node, decode.apply(answer)));
                            return new Answers<>(byNode, List.copyOf(unanswered));
                        },
                        background);
    }

    private FindingsCodec findingsCodec() {
        return new FindingsCodec(Instant.ofEpochMilli(clock.epochMillis()));
    }

    private StatsCodec codec(boolean forFirstRelease) {
        return new StatsCodec(budget.currentSecond(), clock.epochMillis(), forFirstRelease);
    }
}
