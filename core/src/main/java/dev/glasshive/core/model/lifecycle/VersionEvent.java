package dev.glasshive.core.model.lifecycle;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Signature;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Something that happens to one version of a model. */
public sealed interface VersionEvent {
    /** A caller needs the version in memory: on this node if {@code here}, and otherwise on any. */
    record LoadNeeded(boolean here, CompletableFuture<Signature> reply) implements VersionEvent {}

    /** The cluster has had the version loaded on another node or, with no signature, leaves the load to this one. */
    record Located(Load load, Optional<Signature> signature) implements VersionEvent {}

    record LoadSucceeded(Load load, ServingVersion loaded) implements VersionEvent {}

    /** {@code report} is false if the failure is another node's, which has reported it already. */
    record LoadFailed(Load load, ModelStatus failure, boolean report) implements VersionEvent {}

    /**
     * A scan has read the version's files, which may have changed.
     *
     * @param reply fails if the version has been left as it was, because the new files do not load
     */
    record FilesChanged(ModelSource source, FileStamp stamp, Reload reload, CompletableFuture<Boolean> reply)
            implements VersionEvent {}

    /** When a change of files leads to a load. */
    enum Reload {
        /** Only if other files are in memory. */
        IF_LOADED,
        /** Unless these very files are in memory. This is for a version that is about to become the default. */
        UNLESS_CURRENT,
        ALWAYS
    }

    /** The changed files have been examined without a load. {@code failure} is null if they look sound. */
    record Inspected(FilesChanged change, @Nullable ModelStatus failure) implements VersionEvent {}

    /** The version has been evicted, or its last replica has died with its worker. */
    record Vacated(ServingVersion loaded) implements VersionEvent {}

    /** The files with this stamp keep crashing workers. */
    record Quarantined(FileStamp stamp, String why) implements VersionEvent {}

    /** Another node has failed to load the version. */
    record FailedElsewhere(ModelStatus failure) implements VersionEvent {}

    /** The cause of a failure has gone, so the back-off ends early. */
    record CauseGone() implements VersionEvent {}

    /** A timer has fired, or the other nodes' replicas have changed. */
    record Recheck() implements VersionEvent {}

    /** The owner has asked for the state, whether or not it has changed. */
    record Announce() implements VersionEvent {}
}
