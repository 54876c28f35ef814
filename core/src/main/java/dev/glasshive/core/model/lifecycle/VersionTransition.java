package dev.glasshive.core.model.lifecycle;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.lifecycle.VersionSnapshot.Role;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.time.Backoff;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One step of one version: it makes the next snapshot, and emits the effects in the order in which they must happen. */
final class VersionTransition {
    final VersionSnapshot next;
    private final ModelSnapshot model;
    private final ModelStateMachine.Context context;
    private final Consumer<Consumer<VersionEffects>> effects;

    VersionTransition(
            ModelSnapshot model,
            VersionSnapshot version,
            ModelStateMachine.Context context,
            Consumer<Consumer<VersionEffects>> effects) {
        this.model = model;
        this.next = version.copy();
        this.context = context;
        this.effects = effects;
    }

    void on(VersionEvent event) {
        if (event instanceof VersionEvent.LoadNeeded needed) {
            loadNeeded(needed.here(), needed.reply());
        } else if (event instanceof VersionEvent.Located located
                && located.load().equals(next.load)) {
            located(located.load(), located.signature());
        } else if (event instanceof VersionEvent.LoadSucceeded succeeded) {
            loadSucceeded(succeeded.load(), succeeded.loaded());
        } else if (event instanceof VersionEvent.LoadFailed failed
                && failed.load().equals(next.load)) {
            loadFailed(failed.load(), failed.failure(), failed.report());
        } else if (event instanceof VersionEvent.FilesChanged change) {
            filesChanged(change);
        } else if (event instanceof VersionEvent.Inspected inspected) {
            inspected(inspected.change(), inspected.failure());
        } else if (event instanceof VersionEvent.Vacated vacated
                && vacated.loaded().equals(next.loaded)) {
            replaceLoaded(null);
            setIdleStatus();
        } else if (event instanceof VersionEvent.Quarantined guilty) {
            quarantine(guilty.stamp(), guilty.why());
        } else if (event instanceof VersionEvent.FailedElsewhere other && is(ModelState.COLD) && !isLoadedElsewhere()) {
            setFailed(other.failure(), true);
        } else if (event instanceof VersionEvent.CauseGone) {
            next.backoff = null;
        } else if (event instanceof VersionEvent.Recheck) {
            recheck();
        } else if (event instanceof VersionEvent.Announce) {
            announce(true);
            return;
        }
        VersionEvent.FilesChanged deferred = next.deferred;
        if (deferred != null && next.load == null) {
            next.deferred = null;
            filesChanged(deferred);
        }
        loadIfPinned();
    }

    /** Requests that are already in the batch queue still run. A load under way is abandoned. */
    void unload(String why) {
        if (is(ModelState.UNLOADED)) {
            return;
        }
        Load abandoned = next.load;
        VersionEvent.FilesChanged change =
                abandoned == null || next.deferred != null ? next.deferred : abandoned.change();
        next.load = null;
        next.deferred = null;
        if (next.loaded != null) {
            emit(out -> out.addHistory(PlacementHistory.Kind.UNLOADED, "it " + why));
        }
        Refusal refusal = shut(new ModelStatus(ModelState.UNLOADED, next.source.title() + " " + why));
        emit(out -> out.withdraw("it " + why));
        if (abandoned != null) {
            emit(out -> abandoned.result().completeExceptionally(refusal));
        }
        if (change != null) {
            filesChanged(change);
        }
    }

    /** Announces nothing and loads nothing, because the load call that has cleared the mark is about to do both. */
    void reinstate() {
        if (is(ModelState.UNLOADED)) {
            next.backoff = null;
            next.status = ModelStatus.COLD;
            if (next.source.problem() != null) {
                setFailed(ModelStatus.broken(next.source), false);
            }
        }
    }

    void publish(ModelEvent.Published published) {
        boolean isNew = !next.isPublished();
        List<String> labels = published.labels();
        next.role = labels.get(labels.size() - 1).equals(next.label()) ? Role.DEFAULT : Role.OLDER;
        next.orphaned = published.orphans().contains(next.label());
        if (isNew && published.announce()) {
            announce(true);
        } else if (isNew) {
            next.announced = next.statusGiven(elsewhere());
        }
    }

    void chooseDefault(String label) {
        if (next.isPublished()) {
            next.role = label.equals(next.label()) ? Role.DEFAULT : Role.OLDER;
        }
    }

    void close(String why) {
        announceGone("unregistered", "it " + why);
        next.role = Role.CLOSED;
        unload(why);
    }

    void disown() {
        announceGone("disowned", "a vmodel refers to it, so it has passed to the operator");
        emit(VersionEffects::relabelMetrics);
        // The framework's quota no longer holds a load back.
        emit(VersionEffects::retryHeld);
    }

    private void announceGone(String state, String reason) {
        if (next.isPublished()) {
            emit(out -> out.announceGone(model.owner(), state, reason));
        }
    }

    private void loadNeeded(boolean here, CompletableFuture<Signature> reply) {
        ServingVersion loaded = next.loaded;
        Load load = next.load;
        if (here && next.failedElsewhere) {
            next.backoff = null;
        }
        if (loaded != null) {
            emit(out -> out.resumeWaiters(null));
            emit(out -> reply.complete(loaded.signature()));
        } else if (!next.status.state().isReady() && !next.isRetryDue(context.nowNanos())) {
            Refusal refusal = next.status.refusal();
            emit(out -> out.refuseWaiters(refusal));
            emit(out -> reply.completeExceptionally(refusal));
        } else if (load == null) {
            beginLoad(next.source, null, here, reply);
        } else {
            emit(out -> load.result().thenApply(reply::complete).exceptionally(reply::completeExceptionally));
            if (here && !load.isHere()) {
                located(load, Optional.empty());
            }
        }
    }

    /** A version that has failed stays not ready until it has loaded, although requests wait for the attempt. */
    private void beginLoad(
            ModelSource source,
            VersionEvent.@Nullable FilesChanged change,
            boolean here,
            CompletableFuture<Signature> result) {
        if (is(ModelState.COLD)) {
            setStatus(ModelStatus.LOADING);
        }
        Load.Step step = here || !context.inCluster() || source.isPipeline() ? Load.Step.HERE_ONLY : Load.Step.LOCATING;
        run(new Load(source, change, step, null, result));
    }

    private void run(Load load) {
        next.load = load;
        emit(VersionEffects::notifyCluster);
        emit(load.isHere() ? out -> out.load(load) : out -> out.locate(load));
    }

    private void located(Load load, Optional<Signature> elsewhere) {
        if (elsewhere.isPresent()) {
            next.load = null;
            adopt(load.source());
            setStatus(ModelStatus.COLD);
            finish(load, elsewhere.get(), null);
        } else if (load.failureHere() == null) {
            run(load.at(Load.Step.HERE_FIRST, null));
        } else {
            loadFailed(load, load.failureHere(), false);
        }
    }

    private void loadSucceeded(Load load, ServingVersion fresh) {
        boolean current = load.equals(next.load);
        if (!current || (is(ModelState.QUARANTINED) && fresh.stamp().equals(next.loadedStamp))) {
            emit(out -> fresh.discard());
            if (current) {
                next.load = null;
                finish(load, next.status.refusal());
            }
            return;
        }
        if (next.loaded != null) {
            emit(out -> out.addHistory(PlacementHistory.Kind.UNLOADED, "a fresh copy has taken its place"));
        }
        next.load = null;
        next.loadedStamp = fresh.stamp();
        next.status = ModelStatus.LOADED;
        adopt(load.source());
        replaceLoaded(fresh);
        announce(true);
        emit(VersionEffects::notifyCluster);
        finish(load, fresh.signature(), fresh);
    }

    /** A version that is in memory goes on serving, whatever has become of its update. */
    private void loadFailed(Load load, ModelStatus failure, boolean report) {
        if (load.step() == Load.Step.HERE_FIRST && failure.state().isRetried()) {
            emit(out -> out.reportFailure(failure, false));
            run(load.at(Load.Step.LOCATING, failure));
            return;
        }
        next.load = null;
        if (next.loaded == null && !(is(ModelState.QUARANTINED) && load.change() != null)) {
            setSource(load.source());
            boolean othersHoldIt = failure.state().isRetried() ? isLoadedElsewhere() : !report;
            if (othersHoldIt) {
                setStatus(ModelStatus.COLD);
            } else {
                setFailed(failure, !report);
                dropChangeDuring(load);
            }
        }
        if (report) {
            boolean isStatus = next.status.equals(failure);
            emit(out -> out.reportFailure(failure, isStatus));
        }
        finish(load, failure.refusal());
    }

    /** A Python model's load may itself have changed the files, so that is no reason to end the pause after its failure. */
    private void dropChangeDuring(Load failed) {
        VersionEvent.FilesChanged change = next.deferred;
        if (change != null
                && change.reload() == VersionEvent.Reload.IF_LOADED
                && change.source().equals(failed.source())
                && change.source().isPython()) {
            next.deferred = null;
            acknowledge(change);
        }
    }

    private void finish(Load load, Signature signature, @Nullable ServingVersion fresh) {
        emit(out -> out.resumeWaiters(fresh));
        emit(out -> load.result().complete(signature));
        Optional.ofNullable(load.change()).ifPresent(this::acknowledge);
    }

    private void finish(Load load, Refusal refusal) {
        emit(out -> out.refuseWaiters(refusal));
        emit(out -> load.result().completeExceptionally(refusal));
        Optional.ofNullable(load.change())
                .ifPresent(change -> emit(out -> change.reply().completeExceptionally(refusal)));
    }

    private void filesChanged(VersionEvent.FilesChanged change) {
        if (is(ModelState.UNLOADED)) {
            adopt(change.source());
            acknowledge(change);
        } else if (change.reload() != VersionEvent.Reload.ALWAYS && holdsFilesOf(change)) {
            acknowledge(change);
        } else if (change.reload() != VersionEvent.Reload.IF_LOADED || next.loaded != null || next.load != null) {
            reload(change);
        } else {
            // As on the node that serves it, a bad update must change nothing, so there the inspection comes first.
            if (!next.status.state().isReady() || !isLoadedElsewhere()) {
                adopt(change.source());
                setStatus(ModelStatus.COLD);
            }
            emit(out -> out.inspect(change));
        }
    }

    private boolean holdsFilesOf(VersionEvent.FilesChanged change) {
        return (next.loaded != null || is(ModelState.QUARANTINED))
                && next.loadedStamp != null
                && next.loadedStamp.includes(change.stamp())
                && next.source.equals(change.source());
    }

    /** This ends a quarantine. The nodes that hold a model are the ones to load its successor. */
    private void reload(VersionEvent.FilesChanged change) {
        if (is(ModelState.QUARANTINED)) {
            setStatus(ModelStatus.LOADING);
        }
        if (next.load == null) {
            beginLoad(change.source(), change, model.isHeldHere(), new CompletableFuture<>());
        } else {
            next.deferred = change;
            emit(VersionEffects::retryHeld);
        }
    }

    private void inspected(VersionEvent.FilesChanged change, @Nullable ModelStatus failure) {
        boolean adopted = next.source.equals(change.source());
        if (failure == null && !adopted && (next.loaded != null || next.load != null)) {
            reload(change);
        } else if (failure == null) {
            setSource(change.source());
            acknowledge(change);
        } else if (!adopted || (next.status.state().isReady() && isLoadedElsewhere())) {
            emit(out -> change.reply().completeExceptionally(failure.refusal()));
        } else {
            if (is(ModelState.COLD)) {
                setFailed(failure, false);
                emit(out -> out.reportBroken(failure));
            }
            acknowledge(change);
        }
    }

    private void acknowledge(VersionEvent.FilesChanged change) {
        emit(out -> change.reply().complete(true));
    }

    /** Requests in the batch queue are refused too. Nothing happens if the guilty file has been replaced. */
    private void quarantine(FileStamp guilty, String why) {
        if (!next.status.state().isReady() || !guilty.equals(next.loadedStamp)) {
            return;
        }
        ModelStatus quarantined = ModelStatus.quarantined(next.source, why);
        ServingVersion loaded = next.loaded;
        emit(out -> out.reportFailure(quarantined, false));
        emit(out -> out.addHistory(PlacementHistory.Kind.QUARANTINED, why));
        shut(quarantined);
        if (loaded != null) {
            emit(out -> loaded.batchQueue().ifPresent(BatchQueue::evacuate));
        }
        startQuarantineTimer();
    }

    private void recheck() {
        if (is(ModelState.QUARANTINED) && context.nowNanos() - next.quarantineEndNanos >= 0) {
            setIdleStatus();
            emit(VersionEffects::retryHeld);
        } else if (next.status.state().isRetried() && isLoadedElsewhere()) {
            next.backoff = null;
            setIdleStatus();
        }
        announce(false);
    }

    /** In quarantine too: the load then waits at the scheduler's gate. An update that stages a version goes first. */
    private void loadIfPinned() {
        if (next.role == Role.DEFAULT
                && next.isPinned()
                && next.loaded == null
                && next.load == null
                && (next.status.state().isRetried() ? next.isRetryDue(context.nowNanos()) : !is(ModelState.UNLOADED))
                && model.versions().stream().allMatch(VersionSnapshot::isPublished)
                && elsewhere().state() == ModelState.COLD
                && !context.leaving()) {
            beginLoad(next.source, null, is(ModelState.QUARANTINED), new CompletableFuture<>());
        }
    }

    private Refusal shut(ModelStatus status) {
        Refusal refusal = status.refusal();
        setStatus(status);
        emit(out -> out.refuseWaiters(refusal));
        replaceLoaded(null);
        return refusal;
    }

    private void replaceLoaded(@Nullable ServingVersion fresh) {
        ServingVersion old = next.loaded;
        next.loaded = fresh;
        int change = (fresh == null ? 0 : 1) - (old == null ? 0 : 1);
        emit(out -> out.countLoaded(change));
        if (old != null) {
            emit(out -> old.retire());
        }
    }

    private void adopt(ModelSource source) {
        setSource(source);
        next.backoff = null;
    }

    private void setSource(ModelSource source) {
        next.source = source;
        emit(VersionEffects::relabelMetrics);
    }

    private void setFailed(ModelStatus failure, boolean elsewhere) {
        Backoff backoff = Backoff.after(next.backoff, context.nowNanos());
        next.backoff = backoff;
        next.failedElsewhere = elsewhere;
        setStatus(failure);
        if (failure.state() == ModelState.QUARANTINED) {
            startQuarantineTimer();
        } else if (next.role == Role.DEFAULT && next.isPinned()) {
            emit(out -> out.setTimer(backoff.nanos()));
        }
    }

    private void startQuarantineTimer() {
        next.quarantineEndNanos = context.nowNanos() + ModelStatus.QUARANTINE.toNanos();
        emit(out -> out.setTimer(ModelStatus.QUARANTINE.toNanos()));
    }

    /** For a version that is not in memory, and that nothing keeps out. */
    private void setIdleStatus() {
        setStatus(next.load == null ? ModelStatus.COLD : ModelStatus.LOADING);
    }

    private void setStatus(ModelStatus status) {
        next.status = status;
        announce(false);
        emit(VersionEffects::notifyCluster);
    }

    private void announce(boolean evenIfUnchanged) {
        ModelStatus status = next.statusGiven(elsewhere());
        if (next.isPublished() && (evenIfUnchanged || !status.equals(next.announced))) {
            next.announced = status;
            emit(out -> out.announceState(model.owner(), status));
        }
    }

    private boolean is(ModelState state) {
        return next.status.state() == state;
    }

    private ModelStatus elsewhere() {
        return context.elsewhere().apply(next.label());
    }

    private boolean isLoadedElsewhere() {
        return elsewhere().state() == ModelState.LOADED;
    }

    private void emit(Consumer<VersionEffects> effect) {
        effects.accept(effect);
    }
}
