package dev.glasshive.cluster.leader;

/** The whole cluster, as its leader sees it. {@code nodes} are all members. */
public record ClusterTotals(
        int nodes,
        int reportingNodes,
        int readyNodes,
        long capacityBytes,
        long usedBytes,
        int modelsLoaded,
        int copies) {
    public static final ClusterTotals NONE = new ClusterTotals(0, 0, 0, 0, 0, 0, 0);
}
