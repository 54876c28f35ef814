package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.inference.Signature;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The other nodes, as a model sees them. The defaults are those of a server that is alone. No method blocks. */
public interface ClusterPort extends ThisNode {
    ClusterPort NONE = new ClusterPort() {};

    /** Whether this node is handing its models over. */
    default boolean isLeaving() {
        return false;
    }

    /** The best state that a copy on another node has; cold if there is none. */
    default ModelStatus elsewhere(Key version) {
        return ModelStatus.COLD;
    }

    /** Takes a call, if another node is known to serve its model and should. */
    default boolean forward(ModelVersion version, Call call) {
        return false;
    }

    /**
     * Has the version loaded on some node. The result is empty if that is to be this one, or no other will try. It fails
     * with {@link Unplaceable}, or with the {@link Refusal} of the node that has tried.
     *
     * @param failedHere whether this node has just tried, so that another should
     */
    default CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from, boolean failedHere) {
        return CompletableFuture.completedFuture(Optional.empty());
    }

    /** What this node holds of the version may have changed. The version's lock may be held. */
    default void changed(ModelVersion version) {}

    default void announce(Notice notice) {}

    /** Has the other nodes read a model's files again. It fails if one that holds the model cannot load them. */
    default CompletableFuture<?> refreshOthers(String name) {
        return CompletableFuture.completedFuture(true);
    }
}
