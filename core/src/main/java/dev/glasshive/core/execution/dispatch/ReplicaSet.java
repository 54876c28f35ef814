package dev.glasshive.core.execution.dispatch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.inference.InferenceRequest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The replicas that run one queue's requests. Once the last one has gone, no other can be added. */
public final class ReplicaSet {
    final String model;
    final RunSource queue;

    /** Runs while the queue waits for a fuller batch. */
    final Stopwatch delayClock = new Stopwatch();

    /** Runs while requests wait and the model has all the runs that it may have, so that no other model is in their way. */
    final Stopwatch ownLimitClock = new Stopwatch();

    // These two are written under the dispatcher's lock, and read without it.
    volatile List<ReplicaSlot> slots;
    volatile long computedNanos;

    /** The runs in flight on all replicas, under the dispatcher's lock. */
    int running;

    private final Dispatcher dispatcher;
    private final int maxConcurrency;

    public ReplicaSet(Dispatcher dispatcher, String model, int maxConcurrency, RunSource queue, Replica first) {
        this.maxConcurrency = maxConcurrency;
        this.dispatcher = dispatcher;
        this.model = model;
        this.queue = queue;
        this.slots = List.of(dispatcher.newSlot(this, first));
    }

    /** The ids of the workers that hold a replica. */
    public Set<Integer> holders() {
        return replicas().map(replica -> replica.worker().id()).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Returns false if the set is already empty. The caller must then release the replica. */
    public boolean add(Replica replica) {
        synchronized (dispatcher) {
            if (slots.isEmpty()) {
                return false;
            }
            slots = Stream.concat(slots.stream(), Stream.of(dispatcher.newSlot(this, replica)))
                    .toList();
            dispatcher.update(this, dispatcher.timers().nanoTime());
        }
        dispatcher.dispatch();
        return true;
    }

    /** Stops sending runs to a replica that is lost. Returns true if it was the last one. */
    public boolean remove(Replica replica) {
        synchronized (dispatcher) {
            return !take(slot -> slot.replica == replica).isEmpty() && slots.isEmpty();
        }
    }

    /**
     * Releases a replica once its runs end. Returns false if it is absent, or fewer than {@code least} would remain.
     */
    public boolean dismiss(Replica replica, int least) {
        return release(slot -> slot.replica == replica && slots.size() > least);
    }

    /** Releases each replica once its runs end. */
    public void releaseAll() {
        release(slot -> true);
    }

    public Optional<Replica> newest() {
        return replicas().reduce((older, newer) -> newer);
    }

    /** How many of the replicas are older than this one, or -1 if it is absent. */
    public int rankOf(Replica replica) {
        return replicas().toList().indexOf(replica);
    }

    public int count() {
        return slots.size();
    }

    /** See {@link Replica#runsInline}. */
    public boolean runsInline(InferenceRequest request) {
        List<ReplicaSlot> present = slots;
        return !present.isEmpty() && present.get(0).replica.runsInline(request);
    }

    /** The compute time of all runs so far. */
    public long computedNanos() {
        return computedNanos;
    }

    /** Whether the queue is waiting for a fuller batch. */
    public boolean isDelayed() {
        return delayClock.isRunning();
    }

    /** Another model that was the last to get a slot on one of these workers, while that worker is busy. */
    public Optional<String> otherSlotHolder() {
        return slots.stream()
                .flatMap(slot -> slot.occupancy.holder().stream())
                .filter(holder -> !holder.equals(model) && !ownLimitClock.isRunning())
                .findFirst();
    }

    /** Starts to measure what a new request waits for. Returns null if there is no replica. */
    public @Nullable WaitAttribution beginWait(long now) {
        List<ReplicaSlot> present = slots;
        return present.isEmpty() ? null : WaitAttribution.begin(present.get(0), now);
    }

    boolean isAtOwnLimit() {
        List<ReplicaSlot> present = slots;
        return !hasRoom()
                || (!present.isEmpty()
                        && running >= present.size() * present.get(0).share.slots());
    }

    boolean hasRoom() {
        return running < maxConcurrency;
    }

    private Stream<Replica> replicas() {
        return slots.stream().map(ReplicaSlot::replica);
    }

    private boolean release(Predicate<ReplicaSlot> chosen) {
        List<ReplicaSlot> taken;
        List<ReplicaSlot> idle;
        synchronized (dispatcher) {
            taken = take(chosen);
            taken.forEach(slot -> slot.draining = true);
            idle = taken.stream().filter(ReplicaSlot::claimRelease).toList();
        }
        idle.forEach(slot -> slot.replica.release());
        return !taken.isEmpty();
    }

    @GuardedBy("dispatcher")
    private List<ReplicaSlot> take(Predicate<ReplicaSlot> chosen) {
        List<ReplicaSlot> taken = slots.stream().filter(chosen).toList();
        taken.forEach(slot -> slot.share.setWaiting(slot.account, false));
        slots = slots.stream().filter(chosen.negate()).toList();
        return taken;
    }
}
