package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.lifecycle.Load;
import dev.glasshive.core.model.lifecycle.VersionEffects;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.time.Timers;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries out the effects of every model's transitions. */
public final class EffectRunner {
    private final Placement placement;
    private final ReplicaLoader loader;
    private final ClusterPort cluster;
    final ModelEventPublisher publisher;
    private final Timers timers;
    private final Executor codecs;

    /** Completes once all models and vmodels that may be members are known. */
    private final CompletableFuture<PipelineLoader> pipelines = new CompletableFuture<>();

    /** The requests that have waited for a load are decoded or refused on {@code codecs}. */
    public EffectRunner(
            Placement placement,
            ReplicaLoader loader,
            ClusterPort cluster,
            ModelEventPublisher publisher,
            Timers timers,
            Executor codecs) {
        this.placement = placement;
        this.loader = loader;
        this.cluster = cluster;
        this.publisher = publisher;
        this.timers = timers;
        this.codecs = codecs;
    }

    public void loadPipelinesWith(PipelineLoader pipelineLoader) {
        pipelines.complete(pipelineLoader);
    }

    VersionEffects of(ModelVersion version) {
        return new OfVersion(version);
    }

    /** Examines the files without loading them, and gives the memory that a replica should take. */
    CompletableFuture<Long> estimate(ModelVersion version, ModelSource source) {
        return source.isPipeline()
                ? completedFuture(0L)
                : attempt(() -> placement.inspect(source, version.scheduled.footprint));
    }

    boolean hasCurrentFiles(ModelVersion version, ModelSource source) {
        return placement.hasCurrentFiles(source, version.scheduled.footprint);
    }

    void retryHeld() {
        placement.retryAll();
    }

    /** Whatever {@code start} throws fails the future, so a step always ends in an event and no model stays loading. */
    private static <T> CompletableFuture<T> attempt(Supplier<CompletableFuture<T>> start) {
        return completedFuture(start).thenCompose(Supplier::get);
    }

    private final class OfVersion implements VersionEffects {
        private final ModelVersion version;

        OfVersion(ModelVersion version) {
            this.version = version;
        }

        @Override
        public void locate(Load load) {
            attempt(() -> cluster.locate(version, load.source(), load.failureHere() != null))
                    .whenComplete((signature, failure) -> version.apply(
                            failure == null
                                    ? new VersionEvent.Located(load, signature)
                                    : new VersionEvent.LoadFailed(
                                            load,
                                            ModelStatus.failed(load.source(), failure),
                                            !(failure.getCause() instanceof Refusal))));
        }

        @Override
        public void load(Load load) {
            attempt(() -> load.source().isPipeline()
                            ? loader.loadPipeline(version, load.source(), pipelines)
                            : loader.load(version, load.source()))
                    .whenComplete((loaded, failure) -> version.apply(
                            failure == null
                                    ? new VersionEvent.LoadSucceeded(load, loaded)
                                    : new VersionEvent.LoadFailed(
                                            load, ModelStatus.failed(load.source(), failure), true)));
        }

        @Override
        public void inspect(VersionEvent.FilesChanged change) {
            version.fileRecords.forgetBlameElsewhere();
            estimate(version, change.source())
                    .whenComplete((bytes, failure) -> version.apply(new VersionEvent.Inspected(
                            change, failure == null ? null : ModelStatus.failed(change.source(), failure))));
        }

        @Override
        public void setTimer(long nanos) {
            timers.after(nanos, () -> version.apply(new VersionEvent.Recheck()));
        }

        @Override
        public void withdraw(String why) {
            version.scheduled.tickets().forEach(ticket -> ticket.withdraw(why));
        }

        @Override
        public void retryHeld() {
            placement.retryAll();
        }

        @Override
        public void resumeWaiters(@Nullable ServingVersion fresh) {
            forEachWaiter(
                    waiter -> {
                        waiter.call().enter(Stage.DECODE, timers.nanoTime());
                        waiter.call().attempt(() -> resubmit(waiter));
                    },
                    fresh == null ? () -> {} : fresh::activate);
        }

        @Override
        public void refuseWaiters(Refusal refusal) {
            forEachWaiter(
                    waiter -> waiter.call().attempt(() -> waiter.onRefusal().accept(refusal)), () -> {});
        }

        private void resubmit(LoadWaiters.Waiter waiter) {
            try {
                version.submit(waiter.call(), waiter.job(), waiter.onRefusal());
            } catch (Refusal refusal) {
                waiter.onRefusal().accept(refusal);
            }
        }

        /** A load ends on an event loop, which has time for one request and not for a queue of them. */
        private void forEachWaiter(Consumer<LoadWaiters.Waiter> action, Runnable afterwards) {
            List<LoadWaiters.Waiter> waiters = version.waiters.takeAll();
            Executor thread = waiters.size() > 1 ? codecs : Runnable::run;
            thread.execute(() -> {
                try {
                    waiters.forEach(action);
                } finally {
                    afterwards.run();
                }
            });
        }

        @Override
        public void countLoaded(int change) {
            version.meters().residencyChanged(change);
        }

        @Override
        public void relabelMetrics() {
            version.meters().follow(version.source(), version.entry.framework());
        }

        @Override
        public void notifyCluster() {
            cluster.changed(version);
        }

        @Override
        public void addHistory(PlacementHistory.Kind kind, String reason) {
            version.addHistory(kind, -1, reason);
        }

        @Override
        public void announceState(@Nullable Owner owner, ModelStatus status) {
            publisher.stateChanged(version, owner, status);
        }

        @Override
        public void announceGone(@Nullable Owner owner, String state, String reason) {
            publisher.gone(version, owner, state, reason);
        }

        @Override
        public void reportBroken(ModelStatus failure) {
            publisher.broken(version, failure.reason());
        }

        @Override
        public void reportFailure(ModelStatus failure, boolean isStatus) {
            publisher.broken(version, failure.reason());
            cluster.announce(
                    version.key(),
                    new ReplicaNotice.Failed(
                            failure.reason(), Optional.of(failure.state()).filter(state -> isStatus)));
        }
    }
}
