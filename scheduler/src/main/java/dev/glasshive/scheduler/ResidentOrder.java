package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Resident;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Loaded replicas, sorted by a time from the earliest. A request moves its replica's time on without notifying anyone, so
 * the iterator repairs the order as it goes.
 */
final class ResidentOrder implements Iterable<Resident> {
    private final ToLongFunction<Reservation> time;
    private final NavigableSet<Entry> sorted = new TreeSet<>();
    private final Map<Reservation, Entry> entries = new HashMap<>();

    /** {@code nanos} is the replica's time when it was last sorted. */
    private record Entry(Reservation replica, long nanos) implements Comparable<Entry> {
        @Override
        public int compareTo(Entry other) {
            return nanos != other.nanos
                    ? Long.signum(nanos - other.nanos)
                    : Long.compare(replica.sequence, other.replica.sequence);
        }
    }

    ResidentOrder(ToLongFunction<Reservation> time) {
        this.time = time;
    }

    void add(Reservation replica) {
        Entry entry = new Entry(replica, time.applyAsLong(replica));
        entries.put(replica, entry);
        sorted.add(entry);
    }

    void remove(Reservation replica) {
        sorted.remove(requireNonNull(entries.remove(replica)));
    }

    /** In no order. */
    Set<Reservation> replicas() {
        return entries.keySet();
    }

    /** The same replicas, sorted by another time. */
    ResidentOrder sortedBy(ToLongFunction<Reservation> otherTime) {
        ResidentOrder other = new ResidentOrder(otherTime);
        entries.keySet().forEach(other::add);
        return other;
    }

    @Override
    public Iterator<Resident> iterator() {
        return new Iterator<>() {
            private final Set<Reservation> moved = new HashSet<>();
            private @Nullable Entry upcoming = after(null);

            @Override
            public boolean hasNext() {
                return upcoming != null;
            }

            @Override
            public Resident next() {
                Entry entry = requireNonNull(upcoming);
                upcoming = after(entry);
                return entry.replica;
            }

            private @Nullable Entry after(@Nullable Entry previous) {
                while (!sorted.isEmpty()) {
                    Entry entry = previous == null ? sorted.first() : sorted.higher(previous);
                    // Each replica moves at most once, or a busy one could keep this loop going for ever. One whose
                    // time
                    // has gone back keeps its place, since it would otherwise move behind the iterator and be missed.
                    if (entry == null
                            || time.applyAsLong(entry.replica) - entry.nanos <= 0
                            || !moved.add(entry.replica)) {
                        return entry;
                    }
                    ResidentOrder.this.remove(entry.replica);
                    add(entry.replica);
                }
                return null;
            }
        };
    }
}
