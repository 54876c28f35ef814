package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Replica;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The copies of a model that run one queue's requests. Once the last has gone, no other is taken. */
public final class ReplicaSet {
    private final BatchQueue queue;

    /** Replaced whole, under the dispatcher's lock. */
    private volatile List<ReplicaSlot> seats;

    ReplicaSet(BatchQueue queue, Replica first) {
        this.queue = queue;
        this.seats = List.of(new ReplicaSlot(queue, first));
    }

    /** The ids of the workers that hold one. */
    public Set<Integer> holders() {
        return seats.stream().map(seat -> seat.copy.worker().id()).collect(Collectors.toCollection(TreeSet::new));
    }

    /** False if it comes too late; it is then still the caller's to release. */
    public boolean add(Replica copy) {
        synchronized (queue.dispatcher) {
            if (seats.isEmpty()) {
                return false;
            }
            seats = Stream.concat(seats.stream(), Stream.of(new ReplicaSlot(queue, copy)))
                    .toList();
            queue.dispatcher.review(queue, queue.dispatcher.now());
        }
        queue.dispatcher.dispatch();
        return true;
    }

    /** Sends the copy no more runs. True if it was the last. */
    public boolean remove(Replica copy) {
        return !take(seat -> seat.copy == copy).isEmpty() && seats.isEmpty();
    }

    /** Frees a copy once its runs have ended, unless it is not here or no more than {@code least} are. */
    public boolean dismiss(Replica copy, int least) {
        return release(seat -> seat.copy == copy && seats.size() > least);
    }

    /** The one that came last. */
    public Optional<Replica> newest() {
        return seats.stream().map(seat -> seat.copy).reduce((older, newer) -> newer);
    }

    /** How many came before it; negative if it is not here. */
    public int rankOf(Replica copy) {
        return seats.stream().map(seat -> seat.copy).toList().indexOf(copy);
    }

    public int count() {
        return seats.size();
    }

    List<ReplicaSlot> seats() {
        return seats;
    }

    void releaseAll() {
        release(seat -> true);
    }

    private boolean release(Predicate<ReplicaSlot> chosen) {
        List<ReplicaSlot> taken;
        List<ReplicaSlot> due;
        synchronized (queue.dispatcher) {
            taken = take(chosen);
            taken.forEach(seat -> seat.leaving = true);
            due = taken.stream().filter(ReplicaSlot::isDueForRelease).toList();
        }
        due.forEach(seat -> seat.copy.release());
        return !taken.isEmpty();
    }

    private List<ReplicaSlot> take(Predicate<ReplicaSlot> chosen) {
        synchronized (queue.dispatcher) {
            List<ReplicaSlot> taken = seats.stream().filter(chosen).toList();
            taken.forEach(seat -> seat.lane.setWaiting(seat.account, false));
            seats = seats.stream().filter(chosen.negate()).toList();
            return taken;
        }
    }
}
