package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One memory budget, and the replicas in it. Decisions go by the committed bytes, which leave out evicted replicas; a
 * load then waits until those have left memory. If hosts measure more than their replicas add up to, every estimate is
 * taken to be too small in that proportion.
 */
public final class MemoryPool implements Memory {
    private final long capacity;
    private final NavigableSet<Reservation> residents = new TreeSet<>((a, b) -> a.indexedUseNanos != b.indexedUseNanos
            ? Long.signum(a.indexedUseNanos - b.indexedUseNanos)
            : Long.compare(a.sequence, b.sequence));
    private final Map<Reservation, Runnable> awaitingRoom = new LinkedHashMap<>();
    private final long[] bytesIn = new long[Reservation.State.values().length];
    /** The replicas by the framework that owned them when they were reserved, until they are evicted or freed. */
    private final Map<String, Set<Reservation>> byFramework = new HashMap<>();

    private volatile long excess;
    private volatile long used;

    public MemoryPool(long capacity) {
        this.capacity = capacity;
    }

    /** The bytes that are in memory or loading, including the measured excess. Safe on any thread. */
    public long usedBytes() {
        return used;
    }

    /** The measured bytes that belong to no replica. Safe on any thread. */
    public long excessBytes() {
        return excess;
    }

    @Override
    public long capacityBytes() {
        return capacity;
    }

    @Override
    public long committedBytes() {
        return sum(Reservation.State.RESERVED) + sum(Reservation.State.LOADING) + sum(Reservation.State.RESIDENT);
    }

    @Override
    public long shortfall(long bytes) {
        long committed = committedBytes();
        return Math.max(0, Math.min(committed, committed + bytes - limit()));
    }

    /** A request stamps its replica without notifying the pool, so the iterator repairs the order as it goes. */
    @Override
    public Iterable<Resident> leastRecentlyUsed() {
        return () -> new Iterator<>() {
            private final Set<Reservation> moved = new HashSet<>();
            private @Nullable Reservation upcoming = after(null);

            @Override
            public boolean hasNext() {
                return upcoming != null;
            }

            @Override
            public Resident next() {
                Reservation replica = requireNonNull(upcoming);
                upcoming = after(replica);
                return replica;
            }

            private @Nullable Reservation after(@Nullable Reservation previous) {
                while (!residents.isEmpty()) {
                    Reservation replica = previous == null ? residents.first() : residents.higher(previous);
                    // Each replica moves at most once, or a busy one could keep this loop going for ever.
                    if (replica == null
                            || replica.occupant().lastUsedNanos() == replica.indexedUseNanos
                            || !moved.add(replica)) {
                        return replica;
                    }
                    residents.remove(replica);
                    enter(replica);
                }
                return null;
            }
        };
    }

    void reserve(Reservation replica) {
        bytesIn[Reservation.State.RESERVED.ordinal()] += replica.bytes;
        replica.host.count(replica.model(), 1);
        if (!replica.framework.isEmpty()) {
            byFramework
                    .computeIfAbsent(replica.framework, unused -> new LinkedHashSet<>())
                    .add(replica);
        }
    }

    Stream<Reservation> committedTo(String framework) {
        return byFramework.getOrDefault(framework, Set.of()).stream()
                .filter(replica -> replica.model().framework().equals(framework));
    }

    /** Queues {@code load}, which {@link #startLoads} runs once the memory for the replica is really free. */
    void awaitRoom(Reservation replica, Runnable load) {
        awaitingRoom.put(replica, load);
    }

    void startLoads() {
        if (awaitingRoom.isEmpty()) {
            return;
        }
        for (Reservation replica : List.copyOf(awaitingRoom.keySet())) {
            if (sum(Reservation.State.LEAVING) == 0 || inMemory() + replica.bytes <= limit()) {
                startLoad(replica);
            }
        }
    }

    /** Starts the waiting loads so that they fail. Call this when the host has gone, and no memory will be freed. */
    void abandonWaiting() {
        List.copyOf(awaitingRoom.keySet()).forEach(this::startLoad);
    }

    void move(Reservation replica, Reservation.State next, long bytes) {
        if (replica.state == Reservation.State.FREED) {
            return;
        }
        if (replica.state == Reservation.State.RESIDENT) {
            residents.remove(replica);
        }
        boolean goes = next == Reservation.State.LEAVING || next == Reservation.State.FREED;
        if (goes && replica.state != Reservation.State.LEAVING) {
            replica.host.count(replica.model(), -1);
            byFramework.computeIfPresent(
                    replica.framework, (name, copies) -> copies.remove(replica) && copies.isEmpty() ? null : copies);
            if (!replica.framework.isEmpty()) {
                // A demand may wait at the gate for this share of its framework's quota.
                replica.host.scheduler.retryAll();
            }
        }
        bytesIn[replica.state.ordinal()] -= replica.bytes;
        bytesIn[next.ordinal()] += next == Reservation.State.FREED ? 0 : bytes;
        replica.state = next;
        replica.bytes = bytes;
        if (next == Reservation.State.RESIDENT) {
            enter(replica);
        }
        used = inMemory() + excess;
    }

    void evict(Reservation replica, Optional<Model> beneficiary) {
        move(replica, Reservation.State.LEAVING, replica.bytes);
        replica.occupant().evict(beneficiary);
    }

    /** Evicts idle replicas if measurements have put the pool over its budget. */
    void shrinkToFit() {
        long missing = shortfall(0);
        if (missing == 0) {
            return;
        }
        List<Reservation> victims = new ArrayList<>();
        for (Iterator<Resident> all = leastRecentlyUsed().iterator(); missing > 0 && all.hasNext(); ) {
            Resident resident = all.next();
            if (!resident.isPinned() && !resident.isInUse()) {
                victims.add((Reservation) resident);
                missing -= resident.bytes();
            }
        }
        victims.forEach(victim -> evict(victim, Optional.empty()));
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // only the scheduler's thread writes it
    void addExcess(long change) {
        excess += change;
        used = inMemory() + excess;
    }

    private void startLoad(Reservation replica) {
        Runnable load = requireNonNull(awaitingRoom.remove(replica));
        move(replica, Reservation.State.LOADING, replica.bytes);
        load.run();
    }

    private void enter(Reservation replica) {
        replica.indexedUseNanos = replica.occupant().lastUsedNanos();
        residents.add(replica);
    }

    private long limit() {
        if (excess == 0) {
            return capacity;
        }
        // The error is taken over at least a quarter of the budget, since a few small replicas say little of it.
        double error = (double) excess / Math.max((double) inMemory(), capacity / 4.0);
        return Math.min(capacity - excess, (long) ((double) capacity / (1 + error)));
    }

    private long inMemory() {
        return sum(Reservation.State.LOADING) + sum(Reservation.State.RESIDENT) + sum(Reservation.State.LEAVING);
    }

    private long sum(Reservation.State state) {
        return bytesIn[state.ordinal()];
    }
}
