package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.tenant.event.Owner;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One model: its versions, and what outlives them. Only the change whose turn it is writes to it. */
public final class ModelEntry {
    /** Replaced whole, and never changed. Empty only before the model is registered. */
    volatile NavigableMap<Long, ModelVersion> versions = Collections.emptyNavigableMap();
    /** Whether the repository API keeps it out. */
    volatile boolean unloaded;

    /** Null for the operator. */
    volatile @Nullable Owner owner;
    /** That of the files with which it is in line. */
    volatile long fingerprint = ScanResult.NOTHING;

    volatile String updateError = "";
    /** Run whenever a version may have loaded, here or on another node. */
    volatile Runnable onLoad = () -> {};

    private final String name;
    private final PlacementHistory history;
    private final ModelStats tally;

    ModelEntry(String name, Hosting hosting) {
        this.tally = new ModelStats(hosting.telemetry().allowance());
        this.name = name;
        this.history = new PlacementHistory(hosting.timers());
    }

    public String name() {
        return name;
    }

    /** Its owner's name; empty for the operator. */
    public String framework() {
        Owner present = owner;
        return present == null ? "" : present.name();
    }

    public ModelStats tally() {
        return tally;
    }

    public long memoryBytes() {
        long bytes = 0;
        for (ModelVersion version : versions.values()) {
            bytes += version.meters.memoryBytes();
        }
        return bytes;
    }

    /** The requests that wait now, for a load or a slot. */
    public int queueDepth() {
        return versions.values().stream()
                .mapToInt(version -> version.meters.depth())
                .sum();
    }

    /** Of the version in memory that has the most requests waiting; empty if none is in memory. */
    public Optional<QueueBlocker> holdUp() {
        return versions.values().stream()
                .filter(version -> version.holdUp().isPresent())
                .max(Comparator.comparingInt(version -> version.meters.depth()))
                .flatMap(ModelVersion::holdUp);
    }

    /** Of the requests that wait; 0 if there are none. */
    public long oldestWaitNanos(long now) {
        long longest = 0;
        for (ModelVersion version : versions.values()) {
            longest =
                    Math.max(longest, now - version.meters.oldestArrivalNanos().orElse(now));
        }
        return longest;
    }

    public PlacementHistory history() {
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

    public boolean isHeldHere() {
        return versions.values().stream()
                .anyMatch(version -> new Presence(version).held().isPresent());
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
