package dev.glasshive.core.tenant;

import com.google.protobuf.ByteString;
import dev.glasshive.cluster.wire.RelayedCall;
import java.util.concurrent.CompletableFuture;

/** The nodes on which a framework can have its stream. The defaults are those of a server that is alone. */
public interface FrameworkRelay {
    default String nodeId() {
        return "";
    }

    default boolean isCluster() {
        return !nodeId().isEmpty();
    }

    FrameworkRelay NONE = new FrameworkRelay() {};

    default boolean leads() {
        return false;
    }

    default boolean isMember(String node) {
        return false;
    }

    /** Has another node carry out a call, and gives the JSON of its reply. */
    default CompletableFuture<ByteString> relay(String node, RelayedCall call) {
        throw new IllegalStateException("there is no other node");
    }
}
