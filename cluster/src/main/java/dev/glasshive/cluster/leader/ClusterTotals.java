package dev.glasshive.cluster.leader;

/** The whole cluster's figures, as its leader sees them. {@code nodes} counts all members. */
public record ClusterTotals(
        int nodes,
        int reportingNodes,
        int readyNodes,
        long capacityBytes,
        long usedBytes,
        int modelsLoaded,
        int replicas) {
    public static final ClusterTotals NONE = new ClusterTotals(0, 0, 0, 0, 0, 0, 0);
}
