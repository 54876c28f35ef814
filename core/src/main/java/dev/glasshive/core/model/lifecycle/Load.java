package dev.glasshive.core.model.lifecycle;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Signature;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to get a version into memory. A version has at most one at a time. The event that ends a step carries the
 * load back, so the result of a load that has been abandoned is recognised and discarded.
 *
 * @param change the change of files that it loads; null if a request or a pin has started it
 * @param failureHere why this node has failed, while another is sought; otherwise null
 * @param result completes when the load has ended, on whichever node
 */
public record Load(
        ModelSource source,
        VersionEvent.@Nullable FilesChanged change,
        Step step,
        @Nullable ModelStatus failureHere,
        CompletableFuture<Signature> result) {
    /** What the load waits for. */
    public enum Step {
        /** The cluster is choosing a node. */
        LOCATING,
        /** It loads on this node. If that fails, another node gets a try, since the fault may be this node's. */
        HERE_FIRST,
        HERE_ONLY
    }

    boolean isHere() {
        return step != Step.LOCATING;
    }

    Load at(Step next, @Nullable ModelStatus failure) {
        return new Load(source, change, next, failure, result);
    }
}
