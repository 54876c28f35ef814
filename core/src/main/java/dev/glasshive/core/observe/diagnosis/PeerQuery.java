package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.ServerTrend;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Asks the other nodes for their parts of a report. A node that fails to answer is listed, and does not fail the future.
 * The defaults are those of a server that is alone.
 */
public interface PeerQuery {
    PeerQuery NONE = new PeerQuery() {};

    /** The answers by node id, and the ids of the nodes that did not answer in time. */
    record Answers<T>(Map<String, T> byNode, List<String> unanswered) {}

    /** One model's row of a ranking, on one node. It is packed, because a node may report 100,000 models at once. */
    record ModelUsage(String name, PackedStats stats, ModelGauges gauges) {}

    /** The sources of this node's answers to the same questions from its peers. Reading them may take long. */
    record Responder(
            Supplier<NodeSummary> summary,
            DiagnosisService diagnoses,
            Supplier<Map<String, Long>> backlogs,
            Function<Duration, Findings> findings,
            Supplier<String> rollouts) {}

    /** Returns this node's id, which is empty outside a cluster. */
    default String nodeId() {
        return "";
    }

    default NodeSummary.ClusterRole role() {
        return new NodeSummary.ClusterRole("", false, false, false, false, 0);
    }

    default CompletableFuture<Answers<NodeSummary>> summaries() {
        return noAnswers();
    }

    /** Asks for the steps of each node's trend, oldest first. */
    default CompletableFuture<Answers<List<ServerTrend.Point>>> trends(Duration window) {
        return noAnswers();
    }

    default CompletableFuture<Answers<List<ModelUsage>>> usage(Duration window, String search) {
        return noAnswers();
    }

    default CompletableFuture<Answers<NodeModelStats>> modelStats(HistoryKey key, Duration window) {
        return noAnswers();
    }

    default CompletableFuture<Answers<Findings>> findings(Duration window) {
        return noAnswers();
    }

    /** Asks for each node's marks of itself and of these models or vmodels; if none is named, of all. */
    default CompletableFuture<Answers<List<Mark>>> marks(Duration window, List<String> models) {
        return noAnswers();
    }

    /** Asks for each node's figures of the active rollouts, as JSON. */
    default CompletableFuture<Answers<String>> rollouts() {
        return noAnswers();
    }

    /** Asks when each node last answered for each model that it has, in seconds since 1970. */
    default CompletableFuture<Answers<Map<String, Long>>> lastUses() {
        return noAnswers();
    }

    /** Asks for the number of unsent events of each framework that has its stream on a node, by framework id. */
    default CompletableFuture<Answers<Map<String, Long>>> backlogs() {
        return noAnswers();
    }

    private static <T> CompletableFuture<Answers<T>> noAnswers() {
        return CompletableFuture.completedFuture(new Answers<>(Map.of(), List.of()));
    }
}
