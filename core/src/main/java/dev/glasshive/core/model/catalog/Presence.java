package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.plugin.Model;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What this node has of one version, and what the cluster may ask of that. No method blocks. */
public record Presence(ModelVersion version) {
    /** A queue in which requests wait this long costs them more than the way to another node would. */
    private static final long CROWDED_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /**
     * A copy's work since it was loaded.
     *
     * @param waitNanos of the last request that left its queue
     */
    public record Activity(long lastUsedNanos, long requests, long computedNanos, long waitNanos, boolean busy) {}

    /** Loaded, loading or quarantined on this node; empty if it is none of these. */
    public Optional<ModelStatus> held() {
        boolean loading = version.loads.isUnderWayHere();
        ModelStatus own = version.own;
        if (own.state() == ModelState.LOADED || own.state() == ModelState.QUARANTINED) {
            return Optional.of(own);
        }
        return loading && own.state() != ModelState.UNLOADED ? Optional.of(ModelStatus.LOADING) : Optional.empty();
    }

    /** Null unless it is in memory here. */
    public @Nullable Contract contract() {
        Residency present = version.residency;
        return present == null ? null : present.queue.contract();
    }

    public Optional<Activity> activity() {
        return Optional.ofNullable(version.residency)
                .map(present -> present.queue)
                .map(queue -> new Activity(
                        queue.lastUsedNanos(),
                        queue.arrivals(),
                        queue.computedNanos(),
                        queue.lastWaitNanos(),
                        queue.isInUse()));
    }

    /** Whether a request would be better off on a node where so many others wait. */
    public boolean isMoreCrowdedThan(int waitingElsewhere) {
        Residency present = version.residency;
        return present != null
                && present.queue.lastWaitNanos() > CROWDED_NANOS
                && present.queue.depth() > waitingElsewhere;
    }

    /** The other versions of its model, the highest first. */
    public List<Key> siblings() {
        return version.entry.versions.descendingMap().values().stream()
                .filter(other -> other != version)
                .map(ModelVersion::key)
                .toList();
    }

    public Model model() {
        return version.placeable;
    }

    /** The memory that a copy of these files is expected to take. */
    public CompletableFuture<Long> estimate(ModelSource from) {
        return version.hosting.placement().inspect(from, version.placeable.footprint);
    }

    /** The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> load() {
        return version.loads.signature(true);
    }

    /** {@code forModel} is empty for nobody. */
    public void evict(String why, String forModel) {
        Optional.ofNullable(version.residency).ifPresent(present -> present.evictWhole(why, forModel));
    }

    /** Frees it, but not for room. */
    public void release(String why) {
        Optional.ofNullable(version.residency).ifPresent(present -> {
            version.placeable.note(PlacementHistory.Kind.UNLOADED, -1, why);
            version.vacate(present);
        });
    }

    /** Its copies on other nodes have changed. One was {@code lost} if its node was. */
    public void elsewhereChanged(boolean lost) {
        if (lost) {
            version.entry.tally().disturb(ModelOccurrence.LOSS);
        }
        synchronized (version) {
            if (version.own.state().isRetried() && version.elsewhere().state() == ModelState.LOADED) {
                version.loads.endPause();
                version.resetStatus();
            }
            version.events.stateMayHaveChanged();
        }
        version.entry.onLoad.run();
        version.loads.startIfPinned();
    }

    public void hear(String node, Notice notice) {
        if (notice.getKind() == Notice.Kind.EVICTED) {
            version.entry.tally().disturb(ModelOccurrence.EVICTION);
            version.events.evicted(node, notice.getWorker(), notice.getReason(), notice.getForModel());
            return;
        }
        if (notice.getKind() == Notice.Kind.BLAMED) {
            version.loads.learnBlame(notice.getReason());
            return;
        }
        for (ModelState state : List.of(ModelState.LOAD_FAILED, ModelState.UNPLACEABLE)) {
            if (state.name().equals(notice.getState()) && version.elsewhere().state() != ModelState.LOADED) {
                version.loads.learnFailure(new ModelStatus(state, notice.getReason()));
            }
        }
        version.events.failed(node, notice.getReason());
    }
}
