package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.history.ModelStats;
import java.time.Duration;
import java.util.List;

/**
 * What a report is about: a model, one of its versions, or a vmodel.
 *
 * @param stats the history that holds its requests
 * @param model the model; for a vmodel, its active one
 * @param versions the model's versions that serve it, in rising order
 */
public record Subject(HistoryKey key, ModelStats stats, ModelEntry model, List<ModelVersion> versions) {
    /** The version whose state is the subject's: the default one, unless the subject is another. */
    public ModelVersion leading() {
        ModelVersion usual = model.defaultVersion();
        return versions.contains(usual) ? usual : versions.get(versions.size() - 1);
    }

    /** Loads, evictions and crashes are counted only for the whole model, so they are added to a narrower history. */
    ModelStats.Snapshot snapshot(HistoryReader reader, Duration window) {
        ModelStats.Snapshot snapshot = reader.snapshot(stats, key.version(), window);
        if (key.isVModel() || !key.version().isEmpty()) {
            snapshot.now()
                    .takeLoadsFrom(reader.snapshot(model.stats(), "", window).now());
        }
        return snapshot;
    }
}
