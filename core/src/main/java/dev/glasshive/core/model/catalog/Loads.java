package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Backoff;
import dev.glasshive.core.execution.queue.BlamedPayloads;
import dev.glasshive.core.execution.queue.FileRecord;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.Unplaceable;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.worker.host.ModelFacts;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One version's loads, one at a time: from the wish for one, by way of the cluster if there is one, to a {@link Residency}
 * or a failure and its pause. The version's lock guards the fields, which may be read without it.
 */
final class Loads {
    private final ModelVersion version;
    private volatile @Nullable Load current;
    /** Since the last failure, if no load has succeeded after it. */
    private volatile @Nullable Backoff pause;
    /** Whether that failure was another node's, which says little of this one's files. */
    private boolean hearsay;
    /** By other nodes, since this one last loaded it. */
    private @Nullable BlamedPayloads blamedElsewhere;

    /**
     * An update is of files or settings that may differ from the version's.
     *
     * @param elsewhere completes with nothing once it is settled that it loads here
     */
    private record Load(
            ModelSource from,
            boolean update,
            CompletableFuture<Optional<Signature>> elsewhere,
            CompletableFuture<Signature> result) {
        boolean isHere() {
            return !elsewhere.isCompletedExceptionally()
                    && elsewhere.isDone()
                    && elsewhere.join().isEmpty();
        }
    }

    Loads(ModelVersion version) {
        this.version = version;
    }

    boolean isUnderWay() {
        return current != null;
    }

    boolean isUnderWayHere() {
        Load underWay = current;
        return underWay != null && underWay.isHere();
    }

    boolean isUpdating() {
        Load underWay = current;
        return underWay != null && underWay.update;
    }

    /** That of the load under way, if there is one. */
    ModelSource comingSource() {
        Load underWay = current;
        return underWay == null ? version.source() : underWay.from;
    }

    boolean isWorthRetrying(ModelStatus now) {
        Backoff last = pause;
        return now.state().isRetried()
                && (last == null || last.isOver(version.hosting.timers().nanoTime()));
    }

    void endPause() {
        pause = null;
    }

    /** Under the version's lock: its files have changed. */
    void forgetAll() {
        pause = null;
        blamedElsewhere = null;
    }

    void learnFailure(ModelStatus failure) {
        synchronized (version) {
            if (version.failIfCold(failure)) {
                hearsay = true;
            }
        }
    }

    void learnBlame(String payloadHash) {
        synchronized (version) {
            blamedElsewhere = Objects.requireNonNullElseGet(blamedElsewhere, BlamedPayloads::new);
            blamedElsewhere.learn(payloadHash);
            Optional.ofNullable(version.file).ifPresent(known -> known.blamed().learn(payloadHash));
        }
    }

    /** The signature, for which the model is loaded if it is cold: on this node if it has to be {@code here}. */
    CompletableFuture<Signature> signature(boolean here) {
        Load underWay;
        Load started = null;
        synchronized (version) {
            Residency present = version.residency;
            if (present != null) {
                return CompletableFuture.completedFuture(present.queue.signature());
            }
            if (here && hearsay) {
                pause = null;
            }
            if (!version.own.state().isReady() && !isWorthRetrying(version.own)) {
                return CompletableFuture.failedFuture(version.own.refusal());
            }
            underWay = current;
            if (underWay == null) {
                started = begin(version.source(), false);
            }
        }
        if (underWay == null) {
            return run(requireNonNull(started), here);
        }
        if (here) {
            underWay.elsewhere.complete(Optional.empty());
        }
        return !here || underWay.isHere() ? underWay.result : underWay.result.thenCompose(other -> signature(true));
    }

    /** Loads the files anew, even in quarantine. A copy in memory serves until the new one is ready, and goes on if that fails. */
    CompletableFuture<Signature> reload(ModelSource fresh) {
        Load underWay;
        Load started = null;
        // Those that serve a model are the ones to serve its successor.
        boolean here = version.entry.isHeldHere();
        version.placeable.updating = true;
        synchronized (version) {
            if (version.own.state() == ModelState.QUARANTINED || version.own.state() == ModelState.UNLOADED) {
                version.setStatus(ModelStatus.LOADING);
            }
            underWay = current;
            if (underWay == null) {
                started = begin(fresh, true);
                here |= version.residency != null;
            }
        }
        if (underWay == null) {
            return run(requireNonNull(started), here)
                    .whenComplete((signature, failure) -> version.placeable.updating = false);
        }
        version.hosting.placement().retryAll();
        // That load may have read the files before they changed.
        return underWay.result.handle((signature, failure) -> fresh).thenCompose(this::reload);
    }

    /** In quarantine too: the order then waits at the scheduler's gate. */
    void startIfPinned() {
        Load started;
        ModelStatus now;
        synchronized (version) {
            now = version.own;
            boolean resting = now.state().isRetried() && !isWorthRetrying(now);
            if (!version.loadsUnasked()
                    || version.residency != null
                    || current != null
                    || resting
                    || now.state() == ModelState.UNLOADED
                    || version.elsewhere().state() != ModelState.COLD
                    || version.hosting.fleet().isLeaving()) {
                return;
            }
            started = begin(version.source(), false);
        }
        run(started, now.state() == ModelState.QUARANTINED);
    }

    /** Under the version's lock. */
    void fail(ModelStatus failure) {
        hearsay = false;
        version.setStatus(failure);
        Backoff next = Backoff.after(pause, version.hosting.timers().nanoTime());
        pause = next;
        if (failure.state() == ModelState.QUARANTINED) {
            version.endQuarantineLater(failure);
        } else if (version.loadsUnasked()) {
            version.hosting.timers().after(next.nanos(), this::startIfPinned);
        }
    }

    /** A version that has failed stays not ready until it has loaded, though calls wait for the attempt. */
    private Load begin(ModelSource from, boolean update) {
        if (version.own.state() == ModelState.COLD) {
            version.setStatus(ModelStatus.LOADING);
        }
        Load started = new Load(from, update, new CompletableFuture<>(), new CompletableFuture<>());
        current = started;
        return started;
    }

    private CompletableFuture<Signature> run(Load started, boolean here) {
        locate(
                started,
                here ? ClusterPort.NONE : version.hosting.fleet(),
                false,
                () -> order(started, !here && version.hosting.fleet().isCluster()));
        return started.result;
    }

    private void locate(Load started, ClusterPort fleet, boolean failedHere, Runnable ifHere) {
        started.elsewhere.whenComplete((signature, failure) -> {
            if (failure != null) {
                failed(started, ModelStatus.failed(started.from, failure), failure.getCause() instanceof Unplaceable);
            } else if (signature.isPresent()) {
                loadedElsewhere(started, signature.get());
            } else {
                ifHere.run();
            }
        });
        fleet.locate(version, started.from, failedHere)
                .thenApply(started.elsewhere::complete)
                .exceptionally(started.elsewhere::completeExceptionally);
    }

    /** If it {@code mayMove} and fails, another node gets a try, since the fault may be this one's. */
    private void order(Load started, boolean mayMove) {
        ClusterPort fleet = version.hosting.fleet();
        fleet.changed(version);
        version.placeable
                .order(started.from, Demand.Need.FIRST, version.waiters::depth)
                .result()
                .whenComplete((placed, failure) -> {
                    ModelStatus status =
                            failure == null ? ModelStatus.LOADED : ModelStatus.failed(started.from, failure);
                    if (failure == null) {
                        loaded(started, placed);
                    } else if (mayMove && status.state().isRetried()) {
                        Load moved = new Load(started.from, started.update, new CompletableFuture<>(), started.result);
                        current = moved;
                        version.events.failedHere(status);
                        locate(moved, fleet, true, () -> {
                            failed(moved, status, false);
                            fleet.changed(version);
                        });
                    } else {
                        failed(started, status, true);
                    }
                    fleet.changed(version);
                });
    }

    private void loaded(Load ended, Placement.Placed placed) {
        ModelFacts facts = placed.copy().facts();
        Residency fresh;
        Optional<Residency> retired;
        ModelStatus now;
        List<LoadWaiters.Waiter> waiting;
        synchronized (version) {
            FileRecord known = version.file;
            boolean changed = known == null || !facts.stamp().equals(known.stamp());
            FileRecord record = changed
                    ? FileRecord.blank(
                            ended.from.title(),
                            facts.stamp(),
                            known == null && blamedElsewhere != null ? blamedElsewhere : new BlamedPayloads())
                    : requireNonNull(known);
            version.file = record;
            blamedElsewhere = null;
            fresh = new Residency(version, ended.from, placed.copy(), record);
            retired = Optional.of(fresh);
            if (version.own.state() != ModelState.UNLOADED
                    && (changed || version.own.state() != ModelState.QUARANTINED)) {
                version.adopt(ended.from);
                pause = null;
                retired = version.replace(fresh);
                version.own = ModelStatus.LOADED;
                version.events.stateChanged();
                if (retired.isPresent()) {
                    version.placeable.note(PlacementHistory.Kind.UNLOADED, -1, "a fresh copy has taken its place");
                }
            }
            // Only now, so that a reader without the lock finds it loading or loaded.
            current = null;
            now = version.own;
            waiting = version.waiters.takeAll();
        }
        retired.ifPresent(Residency::retire);
        resubmit(waiting);
        fresh.begin(placed);
        if (now.state() == ModelState.LOADED) {
            version.entry.onLoad.run();
            ended.result.complete(facts.signature());
        } else {
            ended.result.completeExceptionally(now.refusal());
            startIfPinned();
        }
    }

    private void loadedElsewhere(Load ended, Signature signature) {
        ModelStatus now;
        List<LoadWaiters.Waiter> waiting;
        synchronized (version) {
            current = null;
            if (version.own.state() != ModelState.UNLOADED) {
                version.adopt(ended.from);
                pause = null;
                version.setStatus(ModelStatus.COLD);
            }
            now = version.own;
            waiting = version.waiters.takeAll();
        }
        resubmit(waiting);
        if (now.state() == ModelState.UNLOADED) {
            ended.result.completeExceptionally(now.refusal());
        } else {
            version.entry.onLoad.run();
            ended.result.complete(signature);
        }
    }

    /** A failure that is not {@code ours} has been told already, by the node that had it. */
    private void failed(Load ended, ModelStatus failure, boolean ours) {
        List<LoadWaiters.Waiter> waiting;
        boolean wanted;
        synchronized (version) {
            current = null;
            ModelState state = version.own.state();
            wanted = state != ModelState.UNLOADED;
            if (wanted && version.residency == null && (state != ModelState.QUARANTINED || !ended.update)) {
                version.adopt(ended.from);
                boolean othersHaveIt =
                        failure.state().isRetried() ? version.elsewhere().state() == ModelState.LOADED : !ours;
                if (othersHaveIt) {
                    version.setStatus(ModelStatus.COLD);
                } else {
                    fail(failure);
                    hearsay = !ours;
                }
            }
            waiting = version.waiters.takeAll();
        }
        if (wanted && ours) {
            version.events.failedHere(failure);
        }
        waiting.forEach(waiter -> waiter.call().fail(failure.refusal()));
        ended.result.completeExceptionally(failure.refusal());
        startIfPinned();
    }

    private void resubmit(List<LoadWaiters.Waiter> waiting) {
        for (LoadWaiters.Waiter waiter : waiting) {
            waiter.call().enter(Stage.DECODE, version.hosting.timers().nanoTime());
            waiter.call().attempt(() -> version.submit(waiter.call(), waiter.job()));
        }
    }
}
