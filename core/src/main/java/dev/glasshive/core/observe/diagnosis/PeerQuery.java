package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.NodeStatus;
import dev.glasshive.cluster.wire.Question;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/** The other nodes, whose figures a report adds to this one's. The defaults are those of a server that is alone. */
public interface PeerQuery {
    default String nodeId() {
        return "";
    }

    default boolean isCluster() {
        return !nodeId().isEmpty();
    }

    PeerQuery NONE = new PeerQuery() {};

    /** {@code silent} are the ids of those that have not answered in time. */
    record Answers(Map<String, Answer> byNode, List<String> silent) {
        public <T> Stream<T> each(Function<Answer, T> part) {
            return byNode.values().stream().map(part);
        }
    }

    /** This node's place among them. */
    default NodeStatus.Builder status() {
        return NodeStatus.newBuilder();
    }

    /** The future never fails. */
    default CompletableFuture<Answers> ask(Question question) {
        return CompletableFuture.completedFuture(new Answers(Map.of(), List.of()));
    }
}
