package dev.glasshive.core.model.lifecycle;

import dev.glasshive.core.repository.ModelSource;
import java.util.List;
import java.util.Set;

/** Something that happens to a model as a whole. */
public sealed interface ModelEvent {
    /** An event for the version with this label. */
    record OfVersion(String label, VersionEvent event) implements ModelEvent {}

    /** An event for every version. */
    record OfEachVersion(VersionEvent event) implements ModelEvent {}

    /** A scan has found new versions. Callers cannot reach them until they are published. */
    record Staged(List<ModelSource> sources) implements ModelEvent {}

    /**
     * The model has exactly these versions from now on, and the last is its default until another is chosen.
     *
     * @param orphans those among them whose files have gone
     * @param announce false at start, when the versions are no news to the event streams
     */
    record Published(List<String> labels, Set<String> orphans, boolean announce) implements ModelEvent {}

    /** Another published version answers the requests that name none. */
    record DefaultChosen(String label) implements ModelEvent {}

    /** An attempt to follow the files has ended. {@code error} is empty if it has succeeded. */
    record UpdateEnded(long fingerprint, String error) implements ModelEvent {}

    /** The store marks the model as unloaded, or the server stops. {@code why} follows the model's name in messages. */
    record Unloaded(String why) implements ModelEvent {}

    /** The store's mark has been cleared. Send {@link VersionEvent.Recheck} once any load call that cleared it has ended. */
    record Reinstated() implements ModelEvent {}

    /** The model passes from its framework to the operator. */
    record Disowned() implements ModelEvent {}

    /** The model's files have all gone, and it stays because a vmodel refers to it. */
    record Orphaned(String error) implements ModelEvent {}

    /** The model leaves the server. */
    record Removed(String why) implements ModelEvent {}
}
