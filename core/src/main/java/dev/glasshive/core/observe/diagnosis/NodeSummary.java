package dev.glasshive.core.observe.diagnosis;

import java.util.List;
import java.util.Map;

/**
 * The present state of one node, or of a server that is alone.
 *
 * @param notReady why the node is not ready, or empty
 * @param repositoryError why the node cannot read the repository, or empty
 * @param workersJson a JSON object for each worker, which peers pass on unread, whatever fields its release has
 */
public record NodeSummary(
        ClusterRole role,
        String notReady,
        String repositoryError,
        long requestsOutstanding,
        long bufferedBytes,
        long memoryUsedBytes,
        long memoryCapacityBytes,
        Map<String, Long> scheduler,
        List<String> workersJson) {

    /** The part of the summary that only a node of a cluster has. */
    public record ClusterRole(
            String address,
            boolean leader,
            boolean leaving,
            boolean etcdReachable,
            boolean etcdFull,
            int modelsLoaded) {}
}
