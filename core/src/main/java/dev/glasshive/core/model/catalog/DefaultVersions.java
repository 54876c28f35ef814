package dev.glasshive.core.model.catalog;

import dev.glasshive.core.repository.ModelSource;
import java.util.ArrayList;
import java.util.List;

/** Says which version answers a request that names none. The defaults are those of a model that has had no rollout. */
public interface DefaultVersions {
    DefaultVersions HIGHEST = new DefaultVersions() {};

    /**
     * Returns the labels that may be the default, best first. The model takes the first that can load. This is called under
     * the model's lock, and takes none.
     *
     * @param versions the published ones, in rising order
     */
    default List<String> preference(List<ModelSource> versions) {
        List<String> labels = new ArrayList<>();
        versions.forEach(version -> labels.add(0, version.versionName()));
        return labels;
    }

    /** Is called before a new highest version is published. It may block, and stops the update if it throws. */
    default void beforeRelease(ModelEntry model, ModelSource newest) {}

    /** A new highest version has not been published, because it does not load. This may block. */
    default void releaseFailed(ModelEntry model, ModelSource newest, String why) {}

    /** The model's versions or their states have changed. */
    default void changed(ModelEntry model) {}
}
