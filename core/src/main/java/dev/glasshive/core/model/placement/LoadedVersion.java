package dev.glasshive.core.model.placement;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Values;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.execution.verify.MergePolicy;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.time.Backoff;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A version's file while it is in memory: its queue, and the replicas that are added and removed behind that queue. */
public final class LoadedVersion implements ServingVersion {
    private static final Logger LOG = LoggerFactory.getLogger(LoadedVersion.class);

    /** How often a model with more replicas than its minimum is checked for one that it can do without. */
    private static final long REVIEW_NANOS = TimeUnit.SECONDS.toNanos(30);

    private final ModelSource source;
    private final Placement.Placed first;
    private final BatchQueue queue;
    private final Limits limits;
    private final Timers timers;
    private final Listener listener;
    private final int minReplicas;
    private final int maxReplicas;

    /** Set while a further replica is on its way, and during the back-off after one has failed. */
    private final AtomicBoolean scaleUpBlocked = new AtomicBoolean();

    private final AtomicBoolean reviewDue = new AtomicBoolean();
    private volatile Placement.@Nullable Placing nextReplica;
    private volatile @Nullable Backoff backoff;
    private volatile boolean retired;

    /** The size of this server. In a cluster a model's replicas are on different nodes, so each node keeps one. */
    public record Limits(int workers, int slotsEach, boolean inCluster) {}

    /** The version that this is a load of. No method may block. */
    public interface Listener {
        Placement.Placing addReplica(ModelSource source, Demand.Need need);

        /** See {@link Occupant#reuseNanos}. */
        long reuseNanos();

        /** Every replica has been evicted or lost. */
        void vacated(LoadedVersion loaded);

        void evicted(int worker, long unusedNanos, String reason, String forModel);

        void lost(int worker, String how);

        void scaledDown(int worker);

        void warn(String warning);
    }

    /** {@code newQueue} makes the queue, given what to run when its requests keep waiting for a slot. */
    public LoadedVersion(
            ModelSource source,
            Placement.Placed first,
            Function<Runnable, BatchQueue> newQueue,
            Limits limits,
            Timers timers,
            Listener listener) {
        this.source = source;
        this.first = first;
        this.limits = limits;
        this.timers = timers;
        this.listener = listener;
        this.maxReplicas = isInServer() ? 1 : pool().map(WorkerPool::size).orElse(limits.workers);
        this.minReplicas = limits.inCluster ? 1 : Math.min(source.settings().replicas(), maxReplicas);
        this.queue = newQueue.apply(() -> scaleUp(Demand.Need.BACKLOG));
    }

    @Override
    public Optional<BatchQueue> batchQueue() {
        return Optional.of(queue);
    }

    @Override
    public boolean admit(Call call, @Nullable Job job) {
        return job == null ? queue.admit(call) : queue.readmit(job);
    }

    @Override
    public String runtime() {
        return first.runtime();
    }

    @Override
    public Signature signature() {
        return queue.signature();
    }

    @Override
    public FileStamp stamp() {
        return first.replica().facts().stamp();
    }

    /** Lets the scheduler evict it. */
    @Override
    public void activate() {
        if (source.settings().replicas() > minReplicas && !limits.inCluster) {
            listener.warn("replicas is " + source.settings().replicas()
                    + (isInServer()
                            ? ", but it runs in the server, where one copy serves all threads"
                            : ", but " + (pool().isPresent() ? "--python-workers" : "--workers") + " allows only "
                                    + minReplicas));
        }
        MergePolicy policy = queue.policy();
        if (policy.isChecked()
                && policy.hazard().isPresent()
                && policy.hazard().equals(first.replica().facts().mergeHazard())) {
            listener.warn("batching is off, because " + policy.reasonOff());
        }
        watch(first);
    }

    /** The replicas are freed once the last request has ended. */
    @Override
    public void retire() {
        retired = true;
        Optional.ofNullable(nextReplica)
                .flatMap(Placement.Placing::ticket)
                .ifPresent(ticket -> ticket.withdraw("it is no longer wanted"));
        queue.retire();
    }

    @Override
    public void discard() {
        retire();
        watch(first);
    }

    @Override
    public void evictAll(String why, String forModel) {
        recordEviction(queue.replicas().holders(), why, forModel);
        listener.vacated(this);
    }

    private Optional<WorkerPool> pool() {
        return first.replica().worker().pool();
    }

    private boolean isInServer() {
        return first.replica().worker().id() == Worker.SERVER;
    }

    private void watch(Placement.Placed placed) {
        Replica replica = placed.replica();
        placed.occupy().accept(new Occupant() {
            @Override
            public long lastUsedNanos() {
                return queue.lastUsedNanos();
            }

            @Override
            public long reuseNanos() {
                return listener.reuseNanos();
            }

            @Override
            public boolean isInUse() {
                return queue.isInUse();
            }

            @Override
            public boolean isSpare() {
                return queue.replicas().rankOf(replica) >= minReplicas;
            }

            @Override
            public void evict(Optional<Model> forWhom, String plugin) {
                LoadedVersion.this.evict(
                        replica, forWhom, plugin, placed.grownBytes().getAsLong());
            }
        });
        replica.lost().thenAccept(how -> {
            listener.lost(replica.worker().id(), how);
            if (queue.replicas().remove(replica)) {
                listener.vacated(this);
                queue.evacuate();
            } else {
                keepMinReplicas();
            }
        });
        keepMinReplicas();
    }

    /** A model that would fall under its minimum of replicas is evicted whole. */
    private void evict(Replica replica, Optional<Model> forWhom, String plugin, long grownBytes) {
        Set<Integer> holders = queue.replicas().holders();
        if (retired || queue.replicas().rankOf(replica) < 0) {
            return;
        }
        boolean whole = holders.size() <= minReplicas;
        recordEviction(
                whole ? holders : Set.of(replica.worker().id()),
                PlacementHistory.reasonForEvicting(forWhom, plugin)
                        + (grownBytes == 0
                                ? ""
                                : ", and " + PlacementHistory.OWN_GROWTH + " " + (grownBytes >> 20) + "m"),
                forWhom.map(Model::name).orElse(""));
        if (whole || !queue.replicas().dismiss(replica, 1)) {
            listener.vacated(this);
        }
    }

    private void recordEviction(Set<Integer> workers, String why, String forModel) {
        long unused = timers.nanoTime() - queue.lastUsedNanos();
        String reason = why + "; it was last used " + TimeUnit.NANOSECONDS.toMillis(unused) + " ms before";
        workers.forEach(worker -> listener.evicted(worker, unused, reason, forModel));
    }

    private void keepMinReplicas() {
        if (queue.replicas().count() < minReplicas) {
            scaleUp(Demand.Need.REPLICA);
        }
    }

    private void scaleUp(Demand.Need need) {
        if (retired || queue.replicas().count() >= maxReplicas || !scaleUpBlocked.compareAndSet(false, true)) {
            return;
        }
        Placement.Placing placing = listener.addReplica(source, need);
        nextReplica = placing;
        placing.result().whenComplete((placed, failure) -> {
            if (failure == null) {
                adopt(placed);
                return;
            }
            ModelStatus status = ModelStatus.failed(source, failure);
            if (need == Demand.Need.BACKLOG && status.state() == ModelState.UNPLACEABLE) {
                scaleUpBlocked.set(false);
            } else {
                backOff(status.reason());
            }
        });
    }

    private void adopt(Placement.Placed placed) {
        // Replicas of different files would give different answers under one name.
        if (placed.replica().facts().stamp().equals(stamp()) && queue.replicas().add(placed.replica())) {
            backoff = null;
            scaleUpBlocked.set(false);
            watch(placed);
            reviewLater();
        } else {
            placed.replica().release();
            backOff("its file has changed since it was loaded");
        }
    }

    private void backOff(String why) {
        if (retired) {
            return;
        }
        Backoff next = Backoff.after(backoff, timers.nanoTime());
        backoff = next;
        LOG.warn(
                "{} gets no further copy for {}: {}",
                source.title(),
                Values.formatDuration(Duration.ofNanos(next.nanos())),
                why);
        timers.after(next.nanos(), () -> {
            scaleUpBlocked.set(false);
            keepMinReplicas();
        });
    }

    private void reviewLater() {
        if (!retired && queue.replicas().count() > minReplicas && reviewDue.compareAndSet(false, true)) {
            long before = queue.computedNanos();
            timers.after(REVIEW_NANOS, () -> review(queue.computedNanos() - before));
        }
    }

    /** Gives up a replica if the others would have been at most half busy with the work of the last period. */
    private void review(long computedNanos) {
        long slotsLeft =
                (long) (queue.replicas().count() - 1) * (pool().isPresent() ? WorkerPool.SLOTS : limits.slotsEach);
        if (queue.depth() == 0 && 2 * computedNanos <= slotsLeft * REVIEW_NANOS) {
            queue.replicas()
                    .newest()
                    .filter(replica -> queue.replicas().dismiss(replica, minReplicas))
                    .ifPresent(replica -> listener.scaledDown(replica.worker().id()));
        }
        reviewDue.set(false);
        reviewLater();
    }
}
