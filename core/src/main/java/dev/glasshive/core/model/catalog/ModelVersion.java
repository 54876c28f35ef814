package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.execution.verify.MergePolicy;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.lifecycle.VersionSnapshot;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.Ticket;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One version of a model, as requests and reports see it. It is the same object for as long as the model has a version
 * with its label. It reads the latest snapshot, and asks its {@link ModelEntry} for every change. No public method blocks.
 */
public final class ModelVersion {
    /** It matches no files that have been loaded. */
    private static final FileStamp NOT_DOWNLOADED = new FileStamp("not downloaded");

    final ModelEntry entry;
    final ModelWarnings warnings;
    final LoadWaiters waiters = new LoadWaiters();
    final SchedulerModel scheduled = new SchedulerModel(this);
    final FileRecordCache fileRecords = new FileRecordCache();

    private final BufferBudget.Share buffers = new BufferBudget.Share();
    private final VersionKey key;
    private final ModelMetrics.Meters meters;

    /** Set by the entry before anyone else has this object. */
    private volatile @Nullable VersionSnapshot snapshot;

    /** Null until another node's files have been compared with these. */
    volatile @Nullable ContentDigest content;

    ModelVersion(ModelEntry entry, ModelSource source) {
        this.entry = entry;
        this.key = new VersionKey(source.name(), source.versionName());
        this.warnings = new ModelWarnings(source);
        this.meters = entry.shared.telemetry().models().open(source, entry.framework(), entry.stats());
        meters.watchQueue(waiters);
    }

    public VersionKey key() {
        return key;
    }

    public VersionSnapshot snapshot() {
        return requireNonNull(snapshot);
    }

    public ModelSource source() {
        return snapshot().source();
    }

    /** The status in the whole cluster. */
    public ModelStatus status() {
        return snapshot().statusGiven(entry.shared.cluster().elsewhere(key));
    }

    public ModelMetrics.Meters meters() {
        return meters;
    }

    /** What its requests hold of the buffers. */
    public BufferBudget.Share buffers() {
        return buffers;
    }

    /** Empty unless the version is in memory on this node, and for a pipeline. */
    public Optional<BatchQueue> queue() {
        return Optional.ofNullable(snapshot().loaded()).flatMap(ServingVersion::batchQueue);
    }

    /** Empty unless the version is in memory on this node. */
    public Optional<MergePolicy> mergePolicy() {
        return queue().map(BatchQueue::policy);
    }

    /** The name of its runtime. An ONNX file counts as ONNX Runtime's until it has been inspected for a load. */
    public String runtime() {
        ServingVersion loaded = snapshot().loaded();
        return loaded != null ? loaded.runtime() : scheduled.footprint.runtimeOf(source());
    }

    /** The ids of the workers that hold a replica, which may be {@link dev.glasshive.core.execution.Worker#SERVER}. */
    public Set<Integer> holders() {
        return queue().map(queue -> queue.replicas().holders()).orElse(Set.of());
    }

    /** Its further files, as far as a load has found them. */
    public List<Path> dataFiles() {
        return scheduled.footprint.dataFiles();
    }

    /** The runtime's warnings, each once, and the cluster's. */
    public List<String> warnings() {
        return Stream.concat(warnings.all().stream(), entry.shared.cluster().warningOf(key).stream())
                .toList();
    }

    /** The replicas that the scheduler has yet to place, or else the one that it last refused. */
    public List<Ticket> unplacedReplicas() {
        return scheduled.unplaced();
    }

    /** Throws the refusal that a request would get now, if it would get one. */
    public void checkReady() {
        VersionSnapshot now = snapshot();
        if (!now.status().state().isReady() && !now.isRetryDue(nanoTime())) {
            throw now.status().refusal();
        }
    }

    /** Counts a request against the model's {@code max_rate}, if it has one, or throws the refusal. */
    public void admitAtRate() {
        Optional<Double> maxRate = source().settings().limits().maxRate();
        long waitNanos = maxRate.isPresent() ? entry.rateLimiter.tryAcquire(maxRate.get()) : 0;
        if (waitNanos > 0) {
            entry.stats().add(ModelOccurrence.OVER_RATE);
            throw Refusal.overRate(
                    "model " + Text.quote(key.name()), maxRate.get(), "model.yaml or model_defaults", waitNanos);
        }
    }

    /** Tries a failed load again, if its back-off is over. */
    public void retryIfDue() {
        if (snapshot().isRetryDue(nanoTime())) {
            signature();
        }
    }

    /** As {@link #retryIfDue}, for a version of the same model that would be the default if it could load. */
    public void retryPassedOver() {
        ModelVersion wanted = entry.passedOver();
        if (wanted != null) {
            wanted.retryIfDue();
        }
    }

    /** The signature, for which the version is loaded if it is cold. The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> signature() {
        return load(false);
    }

    /** Takes a call whose body has arrived, or throws its refusal and leaves the call untouched. */
    public void submit(Call call) {
        submit(call, call::fail);
    }

    /** As {@link #submit(Call)}. If the call waits for a load and is then refused, {@code onRefusal} gets it back,
     * and may throw the refusal to end the call. */
    public void submit(Call call, Consumer<Refusal> onRefusal) {
        submit(call, null, onRefusal);
    }

    /** {@code job} is null unless the call has been in a batch queue already. */
    void submit(Call call, @Nullable Job job, Consumer<Refusal> onRefusal) {
        call.lease().chargeTo(buffers);
        // A job stays on this node, since only this node knows of its part in a crash.
        boolean here = job != null || call.isForwarded();
        if (!here && entry.shared.cluster().forward(this, call)) {
            return;
        }
        // A queue refuses only once it has been retired, and by then the snapshot has moved on.
        for (ServingVersion loaded = snapshot().loaded();
                loaded != null;
                loaded = snapshot().loaded()) {
            // Here and not on arrival, so that all requests that have waited for one load are one use.
            entry.uses.record(nanoTime());
            if (loaded.admit(call, job)) {
                return;
            }
        }
        checkReady();
        ModelSource source = source();
        int maxQueue = job == null ? source.settings().maxQueue() : Integer.MAX_VALUE;
        int ahead = waiters.add(new LoadWaiters.Waiter(call, job, onRefusal, nanoTime()), maxQueue);
        if (ahead >= maxQueue) {
            meters.arrived(ahead);
            throw BatchQueue.full(source.title(), source.settings());
        } else if (ahead == 0) {
            scheduled.tickets().forEach(Ticket::nudge);
        }
        meters.waiting(ahead);
        // The call joins the waiters first, so whichever transition comes next will find it.
        apply(new VersionEvent.LoadNeeded(here, new CompletableFuture<>()));
    }

    CompletableFuture<Signature> load(boolean here) {
        ServingVersion loaded = snapshot().loaded();
        if (loaded != null) {
            return completedFuture(loaded.signature());
        }
        CompletableFuture<Signature> reply = new CompletableFuture<>();
        apply(new VersionEvent.LoadNeeded(here, reply));
        // A dependent stage, so that no caller can complete the load's own future.
        return reply.copy();
    }

    /** Reports the files as a scan has found them. This blocks, to take their stamp. */
    CompletableFuture<Boolean> follow(ModelSource scanned, VersionEvent.Reload reload) {
        boolean isCurrent = entry.shared.effects().hasCurrentFiles(this, scanned);
        // What a failed load has written into its folder is no change, which would end the pause before the next.
        if (isCurrent
                && reload == VersionEvent.Reload.IF_LOADED
                && !snapshot().status().state().isReady()
                && snapshot().source().equals(scanned)
                && scheduled.footprint.isAsFailedLoadLeftIt(scanned)) {
            return completedFuture(true);
        }
        CompletableFuture<Boolean> reply = new CompletableFuture<>();
        FileStamp stamp = isCurrent ? scheduled.footprint.stampOf(scanned.file()) : NOT_DOWNLOADED;
        apply(new VersionEvent.FilesChanged(scanned, stamp, reload, reply));
        entry.shared.cluster().filesChanged(key);
        return reply;
    }

    void apply(VersionEvent event) {
        entry.apply(this, event);
    }

    /** Only the entry calls this, under its lock. */
    ModelVersion set(VersionSnapshot next) {
        snapshot = next;
        return this;
    }

    /** {@code worker} is negative if the entry is not about one. */
    void addHistory(PlacementHistory.Kind kind, int worker, String reason) {
        entry.history().add(kind, key.version(), worker, reason, "");
    }

    long nanoTime() {
        return entry.shared.timers().nanoTime();
    }
}
