package dev.glasshive.core.model.rollout;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What rollouts need of the other nodes. The defaults are those of a server that is alone. */
public interface RolloutPeers {
    default boolean isCluster() {
        return false;
    }

    /** Whether this node makes the decisions. */
    default boolean isLeader() {
        return true;
    }

    /** Asks for each other node's {@link Rollouts#localFigures}. A node that does not answer is left out. */
    default CompletableFuture<Collection<String>> figures() {
        return CompletableFuture.completedFuture(List.of());
    }
}
