package dev.glasshive.server;

import dev.glasshive.core.model.rollout.RolloutPeers;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;

/** Gives the rollouts the cluster's leader and its questions to the other nodes. */
record ClusterRolloutPeers(PeerQuery peers) implements RolloutPeers {
    @Override
    public boolean isCluster() {
        return !peers.nodeId().isEmpty();
    }

    @Override
    public boolean isLeader() {
        return !isCluster() || peers.role().leader();
    }

    @Override
    public CompletableFuture<Collection<String>> figures() {
        return peers.rollouts().thenApply(answers -> answers.byNode().values());
    }
}
