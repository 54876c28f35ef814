package dev.glasshive.server.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.server.batching.BatchQueue;
import dev.glasshive.server.batching.FileRecord;
import dev.glasshive.server.batching.HoldUp;
import dev.glasshive.server.batching.Job;
import dev.glasshive.server.batching.MergePolicy;
import dev.glasshive.server.placement.History;
import dev.glasshive.server.placement.Placement;
import dev.glasshive.server.repository.FileStamp;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.request.Call;
import dev.glasshive.server.support.Pause;
import dev.glasshive.server.telemetry.ModelMetrics;
import dev.glasshive.server.timing.Stage;
import dev.glasshive.server.workers.ModelCopy;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One version of a model. It loads on first use, once, however many calls wait, and again after an eviction.
 *
 * <p>This object's lock guards the mutable fields; the volatile ones may be read without it. Calls are passed on or
 * ended only after it has been let go.
 */
public final class ModelVersion {
    private static final Logger LOG = LoggerFactory.getLogger(ModelVersion.class);

    final Hosting hosting;
    final ModelEntry entry;
    final ModelMetrics.Meters meters;
    final ModelWarnings warnings;
    final Placeable placeable = new Placeable(this);
    final ModelEvents events = new ModelEvents(this);
    /** Whether it has left the repository, and stays because a vmodel refers to it. */
    volatile boolean orphaned;

    private final LoadWaiters waiters = new LoadWaiters();
    private volatile ModelSource source;
    private volatile ModelStatus status = ModelStatus.COLD;
    private volatile @Nullable Residency residency;
    private volatile @Nullable Load load;
    private volatile @Nullable FileRecord file;
    /** Since the last failure, if no load has succeeded after it. */
    private volatile @Nullable Pause pause;

    /** An update is of files or settings that may differ from the version's. */
    private record Load(ModelSource from, boolean update, CompletableFuture<Signature> result) {}

    ModelVersion(ModelSource source, Hosting hosting, ModelEntry entry) {
        this.source = source;
        this.hosting = hosting;
        this.entry = entry;
        this.meters = hosting.telemetry().models().open(source, entry.framework(), entry.tally());
        this.warnings = new ModelWarnings(source);
        meters.watchQueue(waiters);
    }

    public ModelSource source() {
        return source;
    }

    public ModelStatus status() {
        return status;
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

    Optional<HoldUp> holdUp() {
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
        ModelStatus now = status;
        if (!now.state().isReady() && !isWorthRetrying(now)) {
            throw now.refusal();
        }
    }

    /** Tries a failed load again, if its pause is over. */
    public void retryIfDue() {
        if (isWorthRetrying(status)) {
            signature();
        }
    }

    /** Takes a call whose body has arrived, or throws its refusal and leaves the call untouched. */
    public void submit(Call call) {
        submit(call, null);
    }

    /** The signature, for which the model is loaded if it is cold. The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> signature() {
        Load started;
        synchronized (this) {
            Residency present = residency;
            if (present != null) {
                return CompletableFuture.completedFuture(present.queue.signature());
            }
            if (!status.state().isReady() && !isWorthRetrying(status)) {
                return CompletableFuture.failedFuture(status.refusal());
            }
            Load underWay = load;
            if (underWay != null) {
                return underWay.result;
            }
            started = beginLoad(source, false);
        }
        return run(started);
    }

    /** {@code job} is null unless the call has been in a batch queue already. */
    void submit(Call call, @Nullable Job job) {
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
            if (load == null) {
                signature();
            } else if (first) {
                placeable.tickets().forEach(Ticket::nudge);
            }
            return;
        }
    }

    /** Loads the files anew, even in quarantine. A copy in memory serves until the new one is ready, and goes on if that fails. */
    CompletableFuture<Signature> reload(ModelSource fresh) {
        Load underWay;
        Load started = null;
        placeable.updating = true;
        synchronized (this) {
            if (status.state() == ModelState.QUARANTINED || status.state() == ModelState.UNLOADED) {
                setStatus(ModelStatus.LOADING);
            }
            underWay = load;
            if (underWay == null) {
                started = beginLoad(fresh, true);
            }
        }
        if (underWay == null) {
            return run(requireNonNull(started)).whenComplete((signature, failure) -> placeable.updating = false);
        }
        hosting.placement().retryAll();
        // That load may have read the files before they changed.
        return underWay.result.handle((signature, failure) -> fresh).thenCompose(this::reload);
    }

    /** Takes note of the files as they are now: a version in use reloads, and any other is cold, unless it plainly cannot load. */
    CompletableFuture<?> refresh(ModelSource fresh) {
        boolean inUse;
        synchronized (this) {
            inUse = !entry.unloaded && (residency != null || load != null);
            if (!inUse) {
                adopt(fresh);
                pause = null;
                setStatus(entry.unloaded ? status : ModelStatus.COLD);
            }
        }
        if (inUse) {
            return reload(fresh);
        }
        return hosting.placement().inspect(fresh, placeable.footprint).handle((fit, failure) -> {
            if (failure != null) {
                markBroken(ModelStatus.failed(fresh, failure));
            }
            return true;
        });
    }

    /** Whether what is in memory is what the repository has. This blocks. */
    boolean isCurrent(ModelSource fresh) {
        FileRecord known = file;
        boolean holdsFile = residency != null || status.state() == ModelState.QUARANTINED;
        return holdsFile
                && known != null
                && fresh.equals(source)
                && known.stamp().includes(placeable.footprint.stampOf(fresh.file()));
    }

    /** Puts a cold version in the state that a load would, without trying one. */
    void markBroken(ModelStatus failure) {
        synchronized (this) {
            if (status.state() != ModelState.COLD) {
                return;
            }
            fail(failure);
        }
        report(failure);
    }

    /** Refuses calls from now on. Those already in the batch queue still run. */
    void unload(String why) {
        if (shut(new ModelStatus(ModelState.UNLOADED, source.title() + " " + why))
                .isPresent()) {
            placeable.note(History.Kind.UNLOADED, -1, "it " + why);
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
        if (!status.state().isReady() || known == null || !known.stamp().equals(guilty)) {
            return;
        }
        ModelStatus quarantined = ModelStatus.quarantined(source, why);
        report(quarantined);
        placeable.note(History.Kind.QUARANTINED, -1, why);
        shut(quarantined).ifPresent(old -> old.queue.evacuate());
        endLater(quarantined);
        loadIfPinned();
    }

    /** Why its copies wait at the scheduler's gate; empty if they do not. */
    Optional<String> quarantineOfItsFile() {
        ModelStatus now = status;
        Load underWay = load;
        return now.state() == ModelState.QUARANTINED && (underWay == null || !underWay.update)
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
            setStatus(load == null ? ModelStatus.COLD : ModelStatus.LOADING);
        }
        old.retire();
        loadIfPinned();
    }

    /** Ends the pause after a failure, since its cause has gone. */
    void forgive() {
        pause = null;
        loadIfPinned();
    }

    /** That of the load under way, if there is one. */
    ModelSource comingSource() {
        Load underWay = load;
        return underWay == null ? source : underWay.from;
    }

    boolean loadsUnasked() {
        return source.settings().pinned() && entry.isHighest(source.version());
    }

    /** In quarantine too: the order then waits at the scheduler's gate. */
    void loadIfPinned() {
        Load started;
        synchronized (this) {
            boolean resting = status.state().isRetried() && !isWorthRetrying(status);
            if (!loadsUnasked()
                    || residency != null
                    || load != null
                    || resting
                    || status.state() == ModelState.UNLOADED) {
                return;
            }
            started = beginLoad(source, false);
        }
        run(started);
    }

    private boolean isWorthRetrying(ModelStatus now) {
        Pause last = pause;
        return now.state().isRetried()
                && (last == null || last.isOver(hosting.timers().nanoTime()));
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
    private void endLater(ModelStatus quarantined) {
        hosting.timers().after(ModelStatus.QUARANTINE.toNanos(), () -> {
            synchronized (this) {
                if (status != quarantined) {
                    return;
                }
                setStatus(load == null ? ModelStatus.COLD : ModelStatus.LOADING);
            }
            hosting.placement().retryAll();
        });
    }

    private void setStatus(ModelStatus next) {
        boolean differs = !next.equals(status);
        status = next;
        if (differs) {
            events.stateChanged();
        }
    }

    private void report(ModelStatus failure) {
        LOG.error("{}", failure.reason());
        events.failed(failure.reason());
    }

    private void adopt(ModelSource fresh) {
        source = fresh;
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

    /** A version that has failed stays not ready until it has loaded, though calls wait for the attempt. */
    private Load beginLoad(ModelSource from, boolean update) {
        if (status.state() == ModelState.COLD) {
            setStatus(ModelStatus.LOADING);
        }
        Load started = new Load(from, update, new CompletableFuture<>());
        load = started;
        return started;
    }

    private CompletableFuture<Signature> run(Load started) {
        placeable
                .order(started.from, Demand.Need.FIRST, waiters::depth)
                .result()
                .whenComplete((placed, failure) -> {
                    if (failure == null) {
                        loaded(started, placed);
                    } else {
                        failed(started, ModelStatus.failed(started.from, failure));
                    }
                });
        return started.result;
    }

    private void loaded(Load ended, Placement.Placed placed) {
        ModelCopy.Facts facts = placed.copy().facts();
        Residency fresh;
        Optional<Residency> retired;
        ModelStatus now;
        List<LoadWaiters.Waiter> waiting;
        synchronized (this) {
            load = null;
            FileRecord known = file;
            boolean changed = known == null || !facts.stamp().equals(known.stamp());
            FileRecord record = changed ? FileRecord.blank(ended.from.title(), facts.stamp()) : requireNonNull(known);
            file = record;
            fresh = new Residency(this, ended.from, placed.copy(), record);
            retired = Optional.of(fresh);
            if (status.state() != ModelState.UNLOADED && (changed || status.state() != ModelState.QUARANTINED)) {
                adopt(ended.from);
                pause = null;
                retired = replace(fresh);
                status = ModelStatus.LOADED;
                events.stateChanged();
                if (retired.isPresent()) {
                    placeable.note(History.Kind.UNLOADED, -1, "a fresh copy has taken its place");
                }
            }
            now = status;
            waiting = waiters.takeAll();
        }
        retired.ifPresent(Residency::retire);
        for (LoadWaiters.Waiter waiter : waiting) {
            waiter.call().enter(Stage.DECODE, hosting.timers().nanoTime());
            waiter.call().attempt(() -> submit(waiter.call(), waiter.job()));
        }
        fresh.begin(placed);
        if (now.state() == ModelState.LOADED) {
            entry.loaded.run();
            ended.result.complete(facts.signature());
        } else {
            ended.result.completeExceptionally(now.refusal());
            loadIfPinned();
        }
    }

    private void failed(Load ended, ModelStatus failure) {
        List<LoadWaiters.Waiter> waiting;
        boolean wanted;
        synchronized (this) {
            load = null;
            wanted = status.state() != ModelState.UNLOADED;
            if (wanted && residency == null && (status.state() != ModelState.QUARANTINED || !ended.update)) {
                adopt(ended.from);
                fail(failure);
            }
            waiting = waiters.takeAll();
        }
        if (wanted) {
            report(failure);
        }
        waiting.forEach(waiter -> waiter.call().fail(failure.refusal()));
        ended.result.completeExceptionally(failure.refusal());
        loadIfPinned();
    }

    private void fail(ModelStatus failure) {
        setStatus(failure);
        Pause next = Pause.after(pause, hosting.timers().nanoTime());
        pause = next;
        if (failure.state() == ModelState.QUARANTINED) {
            endLater(failure);
        } else if (loadsUnasked()) {
            hosting.timers().after(next.nanos(), this::loadIfPinned);
        }
    }

    private Optional<Residency> replace(@Nullable Residency next) {
        Residency old = residency;
        residency = next;
        meters.residencyChanged((next == null ? 0 : 1) - (old == null ? 0 : 1));
        return Optional.ofNullable(old);
    }
}
