package dev.glasshive.core.tenant;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What frameworks need of the cluster. The defaults are those of a server that is not in one. */
public interface FrameworkRelay {
    FrameworkRelay NONE = new FrameworkRelay() {};

    /** Returns this node's id, which is empty outside a cluster. */
    default String nodeId() {
        return "";
    }

    /** Returns whether this node is the cluster's leader. */
    default boolean leads() {
        return false;
    }

    default boolean isMember(String node) {
        return false;
    }

    /** Passes a call's JSON to {@link Frameworks#callRelayed} on another node, and returns the JSON of the reply. */
    default CompletableFuture<byte[]> relay(String node, byte[] json, @Nullable String streamId) {
        throw new IllegalStateException("there is no other node");
    }
}
