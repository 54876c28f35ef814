package dev.glasshive.core.model.lifecycle;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.time.Backoff;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One version of a model at one moment. A transition writes only to its own new copy, so a snapshot never changes once
 * other code can see it.
 */
public final class VersionSnapshot {
    /** The version's place in its model. */
    public enum Role {
        /** Callers cannot reach it yet. A version that is to become the default loads in this role. */
        STAGED,
        /** Callers reach it by its label. It may also be a newer version that has not taken over. */
        OLDER,
        DEFAULT,
        /** It has left the model for good. */
        CLOSED
    }

    ModelSource source;
    Role role = Role.STAGED;
    ModelStatus status = ModelStatus.COLD;

    /** The status that the last event on the streams has reported. */
    ModelStatus announced = ModelStatus.COLD;

    /** Whether its files have left the repository, and it stays because a vmodel refers to it. */
    boolean orphaned;

    @Nullable
    Load load;

    /** A change that waits for the load to end, because that load may have read the files before they changed. */
    VersionEvent.@Nullable FilesChanged deferred;

    @Nullable
    ServingVersion loaded;

    /** Of the files that were loaded last. It outlives an eviction, so that a late crash is laid to the right file. */
    @Nullable
    FileStamp loadedStamp;

    /** Set by a failure, and cleared by a successful load or a change of the files. */
    @Nullable
    Backoff backoff;

    /** Whether that failure was another node's, which says little about this node's files. */
    boolean failedElsewhere;

    long quarantineEndNanos;

    VersionSnapshot(ModelSource source) {
        this.source = source;
    }

    VersionSnapshot copy() {
        VersionSnapshot next = new VersionSnapshot(source);
        next.role = role;
        next.status = status;
        next.announced = announced;
        next.orphaned = orphaned;
        next.load = load;
        next.deferred = deferred;
        next.loaded = loaded;
        next.loadedStamp = loadedStamp;
        next.backoff = backoff;
        next.failedElsewhere = failedElsewhere;
        next.quarantineEndNanos = quarantineEndNanos;
        return next;
    }

    /** The version as callers spell it. It identifies the version within its model. */
    public String label() {
        return source.versionName();
    }

    public ModelSource source() {
        return source;
    }

    /** The source of the load under way or, without one, the present source. */
    public ModelSource nextSource() {
        return load == null ? source : load.source();
    }

    public Role role() {
        return role;
    }

    public boolean isPublished() {
        return role == Role.OLDER || role == Role.DEFAULT;
    }

    public boolean isOrphaned() {
        return orphaned;
    }

    /** The status on this node. */
    public ModelStatus status() {
        return status;
    }

    /** The status in the whole cluster: the other nodes' counts unless this node has the version loaded or keeps it out. */
    public ModelStatus statusGiven(ModelStatus elsewhere) {
        boolean open = status.state() == ModelState.COLD || status.state() == ModelState.LOADING;
        return open && elsewhere.state() != ModelState.COLD ? elsewhere : status;
    }

    /** Null unless the version is in memory on this node. */
    public @Nullable ServingVersion loaded() {
        return loaded;
    }

    /** The status if the version is loaded, loading or quarantined on this node. */
    public Optional<ModelStatus> held() {
        if (status.state() == ModelState.LOADED || status.state() == ModelState.QUARANTINED) {
            return Optional.of(status);
        }
        return load != null && load.isHere() ? Optional.of(ModelStatus.LOADING) : Optional.empty();
    }

    /** Whether the version has failed to load, and its back-off is over. */
    public boolean isRetryDue(long nowNanos) {
        return status.state().isRetried() && (backoff == null || backoff.isOver(nowNanos));
    }

    /** Whether the version has failed, and has never loaded on this node. An older one then answers in its place. */
    public boolean hasNeverServed() {
        return loadedStamp == null && (status.state().isRetried() || status.state() == ModelState.QUARANTINED);
    }

    /** Whether the settings ask for this version to load without a request. */
    public boolean isPinned() {
        return role != Role.OLDER && source.settings().pinned();
    }

    /** An orphan is protected too, since it could not be loaded again. */
    public boolean isProtectedFromEviction() {
        return orphaned || (isPinned() && nextSource().settings().pinned());
    }

    /** Whether a change of the files is being loaded, or waits for a load. */
    public boolean isUpdating() {
        return deferred != null || (load != null && load.change() != null);
    }
}
