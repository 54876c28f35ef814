package dev.glasshive.server.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.server.events.Owner;
import dev.glasshive.server.placement.History;
import dev.glasshive.server.repository.Sighting;
import dev.glasshive.server.support.Timers;
import dev.glasshive.server.telemetry.ModelTally;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import org.jspecify.annotations.Nullable;

/** One model: its versions, and what outlives them. Only the change whose turn it is writes to it. */
public final class ModelEntry {
    final ModelTally tally = new ModelTally();
    /** Replaced whole, and never changed. Empty only before the model is registered. */
    volatile NavigableMap<Long, ModelVersion> versions = Collections.emptyNavigableMap();
    /** Whether the repository API keeps it out. */
    volatile boolean unloaded;

    /** Null for the operator. */
    volatile @Nullable Owner owner;
    /** That of the files with which it is in line. */
    volatile long fingerprint = Sighting.NOTHING;

    volatile String updateError = "";
    /** Run whenever a version has loaded. */
    volatile Runnable loaded = () -> {};

    private final String name;
    private final History history;

    ModelEntry(String name, Timers timers) {
        this.name = name;
        this.history = new History(timers);
    }

    public String name() {
        return name;
    }

    /** Its owner's name; empty for the operator. */
    public String framework() {
        Owner present = owner;
        return present == null ? "" : present.name();
    }

    public History history() {
        return history;
    }

    /** Why the server does not show what the repository has for it; empty if it does. */
    public String updateError() {
        return updateError;
    }

    /** In rising order. */
    public List<ModelVersion> versions() {
        return List.copyOf(versions.values());
    }

    public ModelVersion highest() {
        return versions.lastEntry().getValue();
    }

    void passToOperator() {
        Owner former = requireNonNull(owner);
        versions()
                .forEach(version ->
                        version.events.gone("disowned", "a vmodel refers to it, so it has passed to the operator"));
        owner = null;
        former.models().remove(name);
        versions().forEach(version -> version.meters.follow(version.source(), ""));
    }

    /** Also true of one that is about to become the highest. */
    boolean isHighest(long version) {
        return versions.higherKey(version) == null;
    }
}
