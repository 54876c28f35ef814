package dev.glasshive.core.model.catalog;

import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.plugin.Model;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One version as the cluster sees it: what this node holds of it, and what other nodes may ask. No method blocks, unless it says so. */
public record ClusterVersionView(ModelVersion version) {
    /** A request that waits this long in a queue would have been quicker on another node. */
    private static final long CROWDED_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /**
     * A replica's work since it was loaded.
     *
     * @param waitNanos of the last request that left its queue
     */
    public record Activity(long lastUsedNanos, long requests, long computedNanos, long waitNanos, boolean busy) {}

    /** See {@link VersionSnapshot#held}. A pipeline runs where its request arrives, so other nodes need not know of it. */
    public Optional<ModelStatus> held() {
        return version.snapshot()
                .held()
                .filter(status -> !version.snapshot().nextSource().isPipeline());
    }

    /** Null unless the version is in memory here. */
    public @Nullable Contract contract() {
        return version.queue().map(BatchQueue::contract).orElse(null);
    }

    public Optional<Activity> activity() {
        return version.queue()
                .map(queue -> new Activity(
                        queue.lastUsedNanos(),
                        queue.arrivals(),
                        queue.computedNanos(),
                        queue.lastWaitNanos(),
                        queue.isInUse()));
    }

    /** Whether a request would be better off on a node where so many others wait. */
    public boolean isMoreCrowdedThan(int waitingElsewhere) {
        BatchQueue queue = version.queue().orElse(null);
        return queue != null && queue.lastWaitNanos() > CROWDED_NANOS && queue.depth() > waitingElsewhere;
    }

    /** The other versions of its model, the highest first. */
    public List<VersionKey> siblings() {
        List<VersionKey> others = new ArrayList<>();
        version.entry.versions().forEach(other -> others.add(0, other.key()));
        others.remove(version.key());
        return others;
    }

    /** See {@link ClusterPort#hasBeenPaused}. */
    public boolean hasNodeBeenPaused() {
        return version.entry.shared.cluster().hasBeenPaused();
    }

    public Model model() {
        return version.scheduled;
    }

    /** The memory that a replica of these files is expected to take. */
    public CompletableFuture<Long> estimate(ModelSource from) {
        return version.entry.shared.effects().estimate(version, from);
    }

    /** The content that this node has loaded, or would load. It is unknown while the files differ from the loaded ones. This blocks. */
    public Optional<ContentDigest> servedContent() {
        Path file = version.source().file();
        ServingVersion loaded = version.snapshot().loaded();
        return contentOf(version.dataFiles().stream()
                        .map(data -> file.resolveSibling("").relativize(data).toString())
                        .toList())
                .filter(content ->
                        loaded == null || loaded.stamp().includes(version.scheduled.footprint.stampOf(file)));
    }

    /** The content of this node's files. It is unknown if they have not been downloaded. This blocks. */
    public Optional<ContentDigest> contentOf(List<String> dataFiles) {
        if (!version.entry.shared.effects().hasCurrentFiles(version, version.source())) {
            return Optional.empty();
        }
        Optional<ContentDigest> content = ContentDigest.of(version.source().file(), dataFiles, version.content);
        version.content = content.orElse(null);
        return content;
    }

    /** Loads it on this node. The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> load() {
        return version.load(true);
    }

    /** {@code forModel} names the model that needs the room, and is empty if none does. */
    public void evict(String why, String forModel) {
        Optional.ofNullable(version.snapshot().loaded()).ifPresent(loaded -> loaded.evictAll(why, forModel));
    }

    /** Frees it for another reason than room. */
    public void release(String why) {
        Optional.ofNullable(version.snapshot().loaded()).ifPresent(loaded -> {
            version.addHistory(PlacementHistory.Kind.UNLOADED, -1, why);
            version.apply(new VersionEvent.Vacated(loaded));
        });
    }

    /** Its replicas on other nodes have changed. One was {@code lost} if its node was. */
    public void elsewhereChanged(boolean lost) {
        if (lost) {
            version.entry.stats().disturb(Disruption.CRASH);
        }
        version.apply(new VersionEvent.Recheck());
    }

    public void onNotice(String node, ReplicaNotice notice) {
        if (notice instanceof ReplicaNotice.Evicted evicted) {
            version.entry.stats().disturb(PlacementHistory.disruptionOf(evicted.reason()));
        } else if (notice instanceof ReplicaNotice.Blamed blamed) {
            version.fileRecords.learnBlame(blamed.payloadHash());
        } else if (notice instanceof ReplicaNotice.Failed failed) {
            failed.state()
                    .filter(ModelState::isRetried)
                    .ifPresent(state ->
                            version.apply(new VersionEvent.FailedElsewhere(new ModelStatus(state, failed.reason()))));
        }
        version.entry.shared.effects().publisher.happened(node, version, notice);
    }
}
