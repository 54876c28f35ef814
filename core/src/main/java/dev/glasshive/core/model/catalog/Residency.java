package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.common.Backoff;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.FileRecord;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.execution.queue.MergePolicy;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.worker.host.ModelFacts;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One time that a version's file is in memory: its queue, and the copies that come and go behind it. */
final class Residency implements BatchQueue.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(Residency.class);
    /** How often a model with more copies than its replicas is asked whether it still needs them. */
    private static final long REVIEW_NANOS = TimeUnit.SECONDS.toNanos(30);

    final BatchQueue queue;
    private final ModelVersion version;
    private final Hosting hosting;
    private final ModelSource source;
    private final ModelFacts facts;
    private final int leastCopies;
    /** While a further copy is on its way, and during the pause after one has failed. */
    private final AtomicBoolean spreadingBarred = new AtomicBoolean();

    private final AtomicBoolean reviewDue = new AtomicBoolean();
    private volatile Placement.@Nullable Placing nextCopy;
    private volatile @Nullable Backoff pause;
    private volatile boolean retired;

    Residency(ModelVersion version, ModelSource source, Replica first, FileRecord file) {
        this.version = version;
        this.hosting = version.hosting;
        this.source = source;
        this.facts = first.facts();
        // In a cluster the replicas are on different nodes.
        this.leastCopies =
                hosting.fleet().isCluster() ? 1 : Math.min(source.settings().replicas(), hosting.workers());
        this.queue = new BatchQueue(hosting.dispatcher(), source, first, file, version.meters, this);
    }

    /** Call this without the version's lock, once the calls that waited are here: from now on it can be evicted. */
    void begin(Placement.Placed first) {
        if (source.settings().replicas() > leastCopies && !hosting.fleet().isCluster()) {
            version.warnings.accept(
                    "replicas is " + source.settings().replicas() + ", but --workers allows only " + leastCopies);
        }
        MergePolicy policy = queue.policy();
        if (policy.mode() == ModelSettings.Batching.AUTO && facts.mergeHazard().isPresent()) {
            version.warnings.accept("batching is off, because " + policy.reasonOff());
        }
        keep(first);
    }

    /** The version sends no more calls here. Those that it has sent still run. */
    void retire() {
        retired = true;
        Optional.ofNullable(nextCopy)
                .flatMap(Placement.Placing::ticket)
                .ifPresent(ticket -> ticket.withdraw("it is no longer wanted"));
        queue.retire();
    }

    void evictWhole(String why, String forModel) {
        account(queue.copies().holders(), why, forModel);
        version.vacate(this);
    }

    @Override
    public void retry(Job job) {
        version.submit(job.call(), job);
    }

    @Override
    public void backlogged() {
        spread(Demand.Need.BACKLOG);
    }

    @Override
    public void quarantine(String reason) {
        version.quarantine(facts.stamp(), reason);
    }

    @Override
    public void blamed(String payloadHash) {
        version.events.announce(Notice.newBuilder().setKind(Notice.Kind.BLAMED).setReason(payloadHash));
    }

    @Override
    public void idle() {
        hosting.placement().noteIdle();
    }

    private void keep(Placement.Placed placed) {
        Replica copy = placed.copy();
        placed.occupy().accept(new Occupant() {
            @Override
            public long lastUsedNanos() {
                return queue.lastUsedNanos();
            }

            @Override
            public boolean isInUse() {
                return queue.isInUse();
            }

            @Override
            public boolean isSpare() {
                return queue.copies().rankOf(copy) >= leastCopies;
            }

            @Override
            public void evict(Optional<Model> forWhom) {
                Residency.this.evict(copy, forWhom);
            }
        });
        copy.lost().thenAccept(how -> {
            version.entry.tally().add(ModelOccurrence.LOSS);
            version.placeable.note(PlacementHistory.Kind.LOST, copy.worker().id(), how);
            if (queue.copies().remove(copy)) {
                version.vacate(this);
                queue.evacuate();
            } else {
                keepReplicas();
            }
        });
        keepReplicas();
    }

    /** A model that cannot keep its replicas goes whole. */
    private void evict(Replica copy, Optional<Model> forWhom) {
        Set<Integer> holders = queue.copies().holders();
        if (retired || queue.copies().rankOf(copy) < 0) {
            return;
        }
        boolean whole = holders.size() <= leastCopies;
        account(
                whole ? holders : Set.of(copy.worker().id()),
                PlacementHistory.reasonForEvicting(forWhom),
                forWhom.map(Model::name).orElse(""));
        if (whole || !queue.copies().dismiss(copy, 1)) {
            version.vacate(this);
        }
    }

    private void account(Set<Integer> workers, String why, String forModel) {
        long unused = hosting.timers().nanoTime() - queue.lastUsedNanos();
        String reason = why + "; it was last used " + TimeUnit.NANOSECONDS.toMillis(unused) + " ms before";
        for (int worker : workers) {
            version.meters.evicted(unused);
            version.events.evictedHere(worker, reason, forModel);
            version.entry.history().add(PlacementHistory.Kind.EVICTED, source.version(), worker, reason, forModel);
        }
    }

    private void keepReplicas() {
        if (queue.copies().count() < leastCopies) {
            spread(Demand.Need.REPLICA);
        }
    }

    private void spread(Demand.Need need) {
        if (retired || queue.copies().count() >= hosting.workers() || !spreadingBarred.compareAndSet(false, true)) {
            return;
        }
        Placement.Placing placing = version.placeable.order(source, need, () -> 0);
        nextCopy = placing;
        placing.result().whenComplete((placed, failure) -> {
            if (failure == null) {
                adopt(placed);
                return;
            }
            ModelStatus status = ModelStatus.failed(source, failure);
            if (need == Demand.Need.BACKLOG && status.state() == ModelState.UNPLACEABLE) {
                spreadingBarred.set(false);
            } else {
                pauseSpreading(status.reason());
            }
        });
    }

    private void adopt(Placement.Placed placed) {
        // Copies of different files would give different answers under one name.
        boolean same = placed.copy().facts().stamp().equals(facts.stamp());
        if (same && queue.copies().add(placed.copy())) {
            pause = null;
            spreadingBarred.set(false);
            keep(placed);
            reviewLater();
            return;
        }
        placed.copy().release();
        pauseSpreading("its file has changed since it was loaded");
    }

    private void pauseSpreading(String why) {
        if (retired) {
            return;
        }
        Backoff next = Backoff.after(pause, hosting.timers().nanoTime());
        pause = next;
        LOG.warn(
                "{} gets no further copy for {}: {}",
                source.title(),
                Values.formatDuration(Duration.ofNanos(next.nanos())),
                why);
        hosting.timers().after(next.nanos(), () -> {
            spreadingBarred.set(false);
            keepReplicas();
        });
    }

    private void reviewLater() {
        if (!retired && queue.copies().count() > leastCopies && reviewDue.compareAndSet(false, true)) {
            long before = queue.computedNanos();
            hosting.timers().after(REVIEW_NANOS, () -> review(queue.computedNanos() - before));
        }
    }

    /** Gives up a copy if the others would have been at most half busy with the work of the last period. */
    private void review(long computedNanos) {
        long slotsLeft = (long) (queue.copies().count() - 1) * hosting.slotsEach();
        if (queue.depth() == 0 && 2 * computedNanos <= slotsLeft * REVIEW_NANOS) {
            queue.copies()
                    .newest()
                    .filter(copy -> queue.copies().dismiss(copy, leastCopies))
                    .ifPresent(copy -> version.placeable.note(
                            PlacementHistory.Kind.UNLOADED, copy.worker().id(), "its load no longer needs this copy"));
        }
        reviewDue.set(false);
        reviewLater();
    }
}
