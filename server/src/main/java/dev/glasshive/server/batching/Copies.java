package dev.glasshive.server.batching;

import dev.glasshive.server.workers.ModelCopy;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The copies of a model that run one queue's requests. Once the last has gone, no other is taken. */
public final class Copies {
    private final BatchQueue queue;

    /** Replaced whole, under the dispatcher's lock. */
    private volatile List<Seat> seats;

    Copies(BatchQueue queue, ModelCopy first) {
        this.queue = queue;
        this.seats = List.of(new Seat(queue, first));
    }

    /** The ids of the workers that hold one. */
    public Set<Integer> holders() {
        return seats.stream().map(seat -> seat.copy.worker().id()).collect(Collectors.toCollection(TreeSet::new));
    }

    /** False if it comes too late; it is then still the caller's to release. */
    public boolean add(ModelCopy copy) {
        synchronized (queue.dispatcher) {
            if (seats.isEmpty()) {
                return false;
            }
            seats = Stream.concat(seats.stream(), Stream.of(new Seat(queue, copy)))
                    .toList();
            queue.dispatcher.review(queue, queue.dispatcher.now());
        }
        queue.dispatcher.dispatch();
        return true;
    }

    /** Sends the copy no more runs. True if it was the last. */
    public boolean remove(ModelCopy copy) {
        return !take(seat -> seat.copy == copy).isEmpty() && seats.isEmpty();
    }

    List<Seat> seats() {
        return seats;
    }

    void releaseAll() {
        take(seat -> true).forEach(seat -> seat.copy.release());
    }

    private List<Seat> take(Predicate<Seat> chosen) {
        synchronized (queue.dispatcher) {
            List<Seat> taken = seats.stream().filter(chosen).toList();
            taken.forEach(seat -> seat.lane.setWaiting(seat.account, false));
            seats = seats.stream().filter(chosen.negate()).toList();
            return taken;
        }
    }
}
