package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.FileRecord;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.execution.queue.MergePolicy;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.Ticket;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One version of a model. It loads on first use, once, however many calls wait, and again after an eviction.
 *
 * <p>This object's lock guards the mutable fields; the volatile ones may be read without it. Calls are passed on or
 * ended only after it has been let go.
 */
public final class ModelVersion {

    final Hosting hosting;
    final ModelEntry entry;
    final ModelMetrics.Meters meters;
    final ModelWarnings warnings;
    final Placeable placeable = new Placeable(this);
    final ModelEvents events = new ModelEvents(this);
    /** Whether it has left the repository, and stays because a vmodel refers to it. */
    volatile boolean orphaned;

    final LoadWaiters waiters = new LoadWaiters();
    final Loads loads = new Loads(this);
    /** On this node. */
    volatile ModelStatus own = ModelStatus.COLD;

    volatile @Nullable Residency residency;
    volatile @Nullable FileRecord file;
    private volatile ModelSource source;
    /** That of the source. It is kept because each request in a cluster looks its route up by it. */
    private volatile Key key;

    ModelVersion(ModelSource source, Hosting hosting, ModelEntry entry) {
        this.source = source;
        this.key = keyOf(source);
        this.hosting = hosting;
        this.entry = entry;
        this.meters = hosting.telemetry().models().open(source, entry.framework(), entry.tally());
        this.warnings = new ModelWarnings(source);
        meters.watchQueue(waiters);
    }

    /** What the nodes of a cluster call a version. */
    public static Key keyOf(ModelSource source) {
        return Key.newBuilder()
                .setName(source.name())
                .setVersion(source.versionName())
                .build();
    }

    public ModelSource source() {
        return source;
    }

    public VersionKey id() {
        return new VersionKey(source.name(), source.versionName());
    }

    public Key key() {
        return key;
    }

    /** In the whole cluster, unless it is kept out here. */
    public ModelStatus status() {
        ModelStatus here = own;
        if (here.state() != ModelState.COLD && here.state() != ModelState.LOADING) {
            return here;
        }
        ModelStatus others = elsewhere();
        return others.state() == ModelState.COLD ? here : others;
    }

    public ModelMetrics.Meters meters() {
        return meters;
    }

    /** Empty unless the model is in memory. */
    public Optional<MergePolicy> mergePolicy() {
        return Optional.ofNullable(residency).map(present -> present.queue.policy());
    }

    /** The runtime's, each once. */
    public List<String> warnings() {
        return warnings.all();
    }

    /** Empty unless the model is in memory. */
    Optional<Long> lastUsedNanos() {
        return Optional.ofNullable(residency).map(present -> present.queue.lastUsedNanos());
    }

    Optional<QueueBlocker> holdUp() {
        return Optional.ofNullable(residency).map(present -> present.queue.holdUp());
    }

    /** The ids of the workers that hold a copy. */
    public Set<Integer> holders() {
        return Optional.ofNullable(residency)
                .map(present -> present.queue.copies().holders())
                .orElse(Set.of());
    }

    /** The copies that the scheduler has yet to place, or else the one that it last refused. */
    public List<Ticket> unplacedCopies() {
        return placeable.unplaced();
    }

    /** Throws the refusal that a request would get in the present state, if it would get one. */
    public void checkReady() {
        ModelStatus now = own;
        if (!now.state().isReady() && !loads.isWorthRetrying(now)) {
            throw now.refusal();
        }
    }

    /** Tries a failed load again, if its pause is over. */
    public void retryIfDue() {
        if (loads.isWorthRetrying(own)) {
            signature();
        }
    }

    /** Takes a call whose body has arrived, or throws its refusal and leaves the call untouched. */
    public void submit(Call call) {
        submit(call, null);
    }

    /** The signature, for which the model is loaded if it is cold. The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> signature() {
        return loads.signature(false);
    }

    /** {@code job} is null unless the call has been in a batch queue already. */
    void submit(Call call, @Nullable Job job) {
        // What is known of a job, such as its part in a crash, is known only here.
        boolean stays = job != null || call.isGuest();
        if (!stays && hosting.fleet().forward(this, call)) {
            return;
        }
        Residency present = residency;
        while (present == null || !(job == null ? present.queue.admit(call) : present.queue.readmit(job))) {
            boolean first;
            synchronized (this) {
                present = residency;
                if (present != null) {
                    continue;
                }
                first = awaitLoad(call, job);
            }
            if (first && loads.isUnderWay()) {
                placeable.tickets().forEach(Ticket::nudge);
            }
            loads.signature(stays);
            return;
        }
    }

    /** Takes note of the files as they are now: a version in use reloads, and any other is cold, unless it plainly cannot load. */
    CompletableFuture<?> refresh(ModelSource fresh) {
        boolean inUse;
        boolean servedElsewhere =
                !entry.unloaded && own.state().isReady() && elsewhere().state() == ModelState.LOADED;
        synchronized (this) {
            inUse = !entry.unloaded && (residency != null || loads.isUnderWay());
            if (!inUse && !servedElsewhere) {
                adopt(fresh);
                loads.forgetAll();
                setStatus(entry.unloaded ? own : ModelStatus.COLD);
            }
        }
        if (inUse) {
            return loads.reload(fresh);
        }
        return hosting.placement().inspect(fresh, placeable.footprint).handle((fit, failure) -> {
            if (servedElsewhere && failure != null) {
                // As on the node that holds it, a bad update changes nothing.
                throw ModelStatus.failed(fresh, failure).refusal();
            } else if (servedElsewhere) {
                synchronized (this) {
                    adopt(fresh);
                    loads.forgetAll();
                }
            } else if (failure != null) {
                markBroken(ModelStatus.failed(fresh, failure));
            }
            return true;
        });
    }

    /** Whether what is in memory is what the repository has. This blocks. */
    boolean isCurrent(ModelSource fresh) {
        FileRecord known = file;
        boolean holdsFile = residency != null || own.state() == ModelState.QUARANTINED;
        return holdsFile
                && known != null
                && fresh.equals(source)
                && known.stamp().includes(placeable.footprint.stampOf(fresh.file()));
    }

    /** Puts a cold version in the state that a load would, without trying one. */
    void markBroken(ModelStatus failure) {
        if (failIfCold(failure)) {
            events.plainlyBroken(failure);
        }
    }

    synchronized boolean failIfCold(ModelStatus failure) {
        boolean cold = own.state() == ModelState.COLD;
        if (cold) {
            loads.fail(failure);
        }
        return cold;
    }

    /** Refuses calls from now on. Those already in the batch queue still run. */
    void unload(String why) {
        if (shut(new ModelStatus(ModelState.UNLOADED, source.title() + " " + why))
                .isPresent()) {
            placeable.note(PlacementHistory.Kind.UNLOADED, -1, "it " + why);
        }
        placeable.tickets().forEach(ticket -> ticket.withdraw("it " + why));
    }

    /** The version leaves the server. */
    void close(String why) {
        events.unregistered("it " + why);
        unload(why);
        meters.close();
    }

    /** Refuses calls for a while, those in the batch queue too, unless the guilty file has been replaced. */
    void quarantine(FileStamp guilty, String why) {
        FileRecord known = file;
        if (!own.state().isReady() || known == null || !known.stamp().equals(guilty)) {
            return;
        }
        ModelStatus quarantined = ModelStatus.quarantined(source, why);
        events.failedHere(quarantined);
        placeable.note(PlacementHistory.Kind.QUARANTINED, -1, why);
        shut(quarantined).ifPresent(old -> old.queue.evacuate());
        endQuarantineLater(quarantined);
        loads.startIfPinned();
    }

    /** Why its copies wait at the scheduler's gate; empty if they do not. */
    Optional<String> quarantineOfItsFile() {
        ModelStatus now = own;
        return now.state() == ModelState.QUARANTINED && !loads.isUpdating()
                ? Optional.of(now.reason())
                : Optional.empty();
    }

    /** It has been evicted, or its last copy has died with its worker. */
    void vacate(Residency old) {
        synchronized (this) {
            if (residency != old) {
                return;
            }
            replace(null);
            resetStatus();
        }
        old.retire();
        loads.startIfPinned();
    }

    /** Ends the pause after a failure, since its cause has gone. */
    void forgive() {
        loads.endPause();
        loads.startIfPinned();
    }

    boolean loadsUnasked() {
        return source.settings().pinned() && entry.isHighest(source.version());
    }

    private Optional<Residency> shut(ModelStatus closed) {
        Optional<Residency> old;
        List<LoadWaiters.Waiter> refused;
        synchronized (this) {
            setStatus(closed);
            old = replace(null);
            refused = waiters.takeAll();
        }
        refused.forEach(waiter -> waiter.call().fail(closed.refusal()));
        old.ifPresent(Residency::retire);
        return old;
    }

    @SuppressWarnings("ReferenceEquality") // a later quarantine can have the same words
    void endQuarantineLater(ModelStatus quarantined) {
        hosting.timers().after(ModelStatus.QUARANTINE.toNanos(), () -> {
            synchronized (this) {
                if (own != quarantined) {
                    return;
                }
                resetStatus();
            }
            hosting.placement().retryAll();
        });
    }

    void setStatus(ModelStatus next) {
        own = next;
        events.stateMayHaveChanged();
        hosting.fleet().changed(this);
    }

    /** Under the lock: it is not in memory, and nothing keeps it out any more. */
    void resetStatus() {
        setStatus(loads.isUnderWay() ? ModelStatus.LOADING : ModelStatus.COLD);
    }

    ModelStatus elsewhere() {
        return hosting.fleet().elsewhere(key);
    }

    void adopt(ModelSource fresh) {
        source = fresh;
        key = keyOf(fresh);
        meters.follow(fresh, entry.framework());
    }

    /** True if no other call waits. */
    private boolean awaitLoad(Call call, @Nullable Job job) {
        checkReady();
        int waiting = waiters.depth();
        if (job == null && waiting >= source.settings().maxQueue()) {
            meters.arrived(waiting);
            throw BatchQueue.full(source.title(), source.settings());
        }
        waiters.add(call, job, hosting.timers().nanoTime());
        return waiting == 0;
    }

    Optional<Residency> replace(@Nullable Residency next) {
        Residency old = residency;
        residency = next;
        meters.residencyChanged((next == null ? 0 : 1) - (old == null ? 0 : 1));
        return Optional.ofNullable(old);
    }
}
