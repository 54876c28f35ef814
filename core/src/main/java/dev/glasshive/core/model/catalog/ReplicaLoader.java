package dev.glasshive.core.model.catalog;

import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.FileRecord;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.Unplaceable;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.placement.LoadedVersion;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Has replicas placed and loaded on this node, records how that went, and turns what befalls them into events. */
public final class ReplicaLoader {
    private final Placement placement;
    private final Dispatcher dispatcher;
    private final LoadedVersion.Limits limits;
    private final ModelEventPublisher publisher;
    private final Timers timers;

    public ReplicaLoader(
            Placement placement,
            Dispatcher dispatcher,
            LoadedVersion.Limits limits,
            ModelEventPublisher publisher,
            Timers timers) {
        this.placement = placement;
        this.dispatcher = dispatcher;
        this.limits = limits;
        this.publisher = publisher;
        this.timers = timers;
    }

    /** Loads the first replica of these files, and puts a queue before it. */
    CompletableFuture<ServingVersion> load(ModelVersion version, ModelSource source) {
        return place(version, source, Demand.Need.FIRST).result().thenApply(placed -> {
            try {
                return new LoadedVersion(
                        source,
                        placed,
                        backlogged -> newQueue(version, source, placed.replica(), backlogged),
                        limits,
                        timers,
                        new ReplicaListener(version));
            } catch (RuntimeException | Error e) {
                placed.replica().release();
                throw e;
            }
        });
    }

    /** A pipeline has no replica, but its load is recorded as any other. */
    CompletableFuture<ServingVersion> loadPipeline(
            ModelVersion version, ModelSource source, CompletableFuture<PipelineLoader> loader) {
        long start = timers.nanoTime();
        return loader.thenCompose(pipelines -> pipelines.load(source)).whenComplete((loaded, failure) -> {
            if (failure == null) {
                version.meters().loadSucceeded(timers.nanoTime() - start, 0, loaded.stamp());
                version.addHistory(PlacementHistory.Kind.LOADED, -1, "its steps fit its members");
            } else {
                version.meters().loadFailed(timers.nanoTime() - start);
                version.addHistory(
                        PlacementHistory.Kind.LOAD_FAILED,
                        -1,
                        ModelStatus.failed(source, failure).reason());
            }
        });
    }

    private BatchQueue newQueue(ModelVersion version, ModelSource source, Replica first, Runnable backlogged) {
        FileRecord file =
                version.fileRecords.recordOf(source.title(), first.facts().stamp());
        return new BatchQueue(dispatcher, source, first, file, version.meters(), new BatchQueue.Owner() {
            @Override
            public void retry(Job job) {
                version.submit(job.call(), job, job.call()::fail);
            }

            @Override
            public void backlogged() {
                backlogged.run();
            }

            @Override
            public void quarantine(String reason) {
                version.apply(new VersionEvent.Quarantined(file.stamp(), reason));
            }

            @Override
            public void blamed(String payloadHash) {
                publisher.happenedHere(version, new ReplicaNotice.Blamed(payloadHash));
            }

            @Override
            public void idle() {
                placement.noteIdle();
            }
        });
    }

    private Placement.Placing place(ModelVersion version, ModelSource source, Demand.Need need) {
        long start = timers.nanoTime();
        SchedulerModel model = version.scheduled;
        Placement.Placing placing = placement.place(new Placement.Order(
                source,
                model,
                need,
                version.entry.uses.sinceLastUse(start),
                model.footprint,
                () -> need == Demand.Need.FIRST ? version.waiters.depth() : 0,
                version.warnings,
                version.meters()::memoryChanged,
                version.entry.history(),
                // Every other change of the model waits for an update, so an update fails where a load would be held.
                () -> !version.snapshot().isUpdating(),
                reason -> publisher.happenedHere(
                        version,
                        new ReplicaNotice.Failed(
                                "the load of " + source.title() + " is held: " + reason, Optional.empty()))));
        model.pending.add(placing);
        return new Recorded(placing, placing.result().whenComplete((placed, failure) -> {
            model.pending.remove(placing);
            long nanos = timers.nanoTime() - start;
            if (failure == null) {
                recordLoad(version, placed.replica(), nanos);
            } else if (!(failure instanceof Unplaceable)) {
                version.meters().loadFailed(nanos);
                version.addHistory(
                        failure instanceof WorkerLoss
                                ? PlacementHistory.Kind.QUARANTINED
                                : PlacementHistory.Kind.LOAD_FAILED,
                        -1,
                        ModelHost.describe(failure));
            } else if (need != Demand.Need.BACKLOG) {
                model.refused = placing.ticket().orElse(null);
                version.addHistory(PlacementHistory.Kind.UNPLACEABLE, -1, String.valueOf(failure.getMessage()));
            }
        }));
    }

    private static void recordLoad(ModelVersion version, Replica replica, long nanos) {
        version.scheduled.refused = null;
        long bytes = replica.facts().bytes();
        version.meters().loadSucceeded(nanos, bytes, replica.facts().stamp());
        version.meters().memoryChanged(bytes);
        replica.gone().thenRun(() -> version.meters().memoryChanged(-bytes));
        version.addHistory(
                PlacementHistory.Kind.LOADED,
                replica.worker().id(),
                "it takes " + bytes + " bytes, and was ready after " + TimeUnit.NANOSECONDS.toMillis(nanos) + " ms");
    }

    /** A placement whose result comes once it is in the metrics and the history. */
    private record Recorded(Placement.Placing placing, CompletableFuture<Placement.Placed> result)
            implements Placement.Placing {
        @Override
        public Optional<Ticket> ticket() {
            return placing.ticket();
        }
    }

    private final class ReplicaListener implements LoadedVersion.Listener {
        private final ModelVersion version;

        ReplicaListener(ModelVersion version) {
            this.version = version;
        }

        @Override
        public Placement.Placing addReplica(ModelSource source, Demand.Need need) {
            return place(version, source, need);
        }

        @Override
        public long reuseNanos() {
            return version.entry.uses.intervalNanos();
        }

        @Override
        public void vacated(LoadedVersion loaded) {
            version.apply(new VersionEvent.Vacated(loaded));
        }

        @Override
        public void evicted(int worker, long unusedNanos, String reason, String forModel) {
            version.meters().evicted(unusedNanos, PlacementHistory.disruptionOf(reason));
            publisher.happenedHere(version, new ReplicaNotice.Evicted(worker, reason, forModel));
            version.entry
                    .history()
                    .add(PlacementHistory.Kind.EVICTED, version.key().version(), worker, reason, forModel);
        }

        @Override
        public void lost(int worker, String how) {
            version.entry.stats().add(ModelOccurrence.LOSS);
            version.entry.stats().disturb(Disruption.CRASH);
            version.addHistory(PlacementHistory.Kind.LOST, worker, how);
        }

        @Override
        public void scaledDown(int worker) {
            version.addHistory(PlacementHistory.Kind.UNLOADED, worker, "its load no longer needs this copy");
        }

        @Override
        public void warn(String warning) {
            version.warnings.accept(warning);
        }
    }
}
