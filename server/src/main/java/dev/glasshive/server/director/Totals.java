package dev.glasshive.server.director;

/** The whole cluster, as its leader sees it. {@code nodes} are all members. */
public record Totals(
        int nodes,
        int reportingNodes,
        int readyNodes,
        long capacityBytes,
        long usedBytes,
        int modelsLoaded,
        int copies) {
    public static final Totals NONE = new Totals(0, 0, 0, 0, 0, 0, 0);
}
