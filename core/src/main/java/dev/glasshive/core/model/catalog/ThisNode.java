package dev.glasshive.core.model.catalog;

/** Whether this server is a node of a cluster, and which. The defaults are those of a server that is alone. */
public interface ThisNode {
    /** Empty outside a cluster. */
    default String nodeId() {
        return "";
    }

    default boolean isCluster() {
        return !nodeId().isEmpty();
    }
}
