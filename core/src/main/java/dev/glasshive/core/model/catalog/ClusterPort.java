package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.inference.Signature;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What models need of the other nodes. The defaults are those of a server that is alone. No method blocks or locks a model. */
public interface ClusterPort {
    ClusterPort NONE = new ClusterPort() {};

    /** Empty outside a cluster. */
    default String nodeId() {
        return "";
    }

    default boolean isCluster() {
        return !nodeId().isEmpty();
    }

    /** Whether this node is handing its models over. */
    default boolean isLeaving() {
        return false;
    }

    /** Whether this node has stood still for seconds, and may not have heard of the changes in that time yet. */
    default boolean hasBeenPaused() {
        return false;
    }

    /** The best status that a replica on another node has; cold if there is none. */
    default ModelStatus elsewhere(VersionKey version) {
        return ModelStatus.COLD;
    }

    /** Takes the call if another node holds the version and should serve it. */
    default boolean forward(ModelVersion version, Call call) {
        return false;
    }

    /**
     * Has the version loaded on some node. The result is empty if that is to be this node, or no other will try. It
     * fails with {@link Unplaceable}, or with the {@link Refusal} of the node that has tried.
     *
     * @param failedHere whether this node has just tried, so that another should
     */
    default CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from, boolean failedHere) {
        return completedFuture(Optional.empty());
    }

    /** What this node holds of the version may have changed. */
    default void changed(ModelVersion version) {}

    /** This node's files of the version have changed, so they may now differ from those of its replicas elsewhere. */
    default void filesChanged(VersionKey version) {}

    /** For a load call: whether a replica elsewhere has other content than this node's files, which are then to be served here. */
    default CompletableFuture<Boolean> needsOwnReplica(VersionKey version) {
        return completedFuture(false);
    }

    /** Says which nodes have other files of the version. */
    default Optional<String> warningOf(VersionKey version) {
        return Optional.empty();
    }

    default void announce(VersionKey version, ReplicaNotice notice) {}

    /** Has the other nodes read a model's files again. It fails if one that holds the model cannot load them. */
    default CompletableFuture<?> refreshOthers(String name) {
        return completedFuture(true);
    }
}
