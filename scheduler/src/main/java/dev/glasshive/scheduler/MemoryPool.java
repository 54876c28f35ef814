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
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One budget, and the copies in it. Decisions go by what is committed, which leaves evicted copies out; a load then waits
 * until they have really gone. Where hosts measure more than their copies add up to, all sizes are taken to be that
 * much too small.
 */
public final class MemoryPool implements Memory {
    private final long capacity;
    private final NavigableSet<Reservation> residents = new TreeSet<>((a, b) -> a.knownUseNanos != b.knownUseNanos
            ? Long.signum(a.knownUseNanos - b.knownUseNanos)
            : Long.compare(a.sequence, b.sequence));
    private final Map<Reservation, Runnable> awaitingRoom = new LinkedHashMap<>();
    private final long[] bytesIn = new long[Reservation.State.values().length];
    /** Those that frameworks had when they were reserved, until they are evicted or freed. */
    private final Map<String, Set<Reservation>> byFramework = new HashMap<>();

    private volatile long excess;
    private volatile long used;

    public MemoryPool(long capacity) {
        this.capacity = capacity;
    }

    /** What is in memory or on its way in, as corrected by measurement. Read on any thread. */
    public long usedBytes() {
        return used;
    }

    /** The part of that which belongs to no copy. Read on any thread. */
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

    /** Requests note their time without telling anyone, so the order is put right on the way. */
    @Override
    public Iterable<Resident> leastRecentlyUsed() {
        return () -> new Iterator<>() {
            private final Set<Reservation> moved = new HashSet<>();
            private @Nullable Reservation coming = after(null);

            @Override
            public boolean hasNext() {
                return coming != null;
            }

            @Override
            public Resident next() {
                Reservation copy = requireNonNull(coming);
                coming = after(copy);
                return copy;
            }

            private @Nullable Reservation after(@Nullable Reservation previous) {
                while (!residents.isEmpty()) {
                    Reservation copy = previous == null ? residents.first() : residents.higher(previous);
                    // Each moves once at most, or a busy one could keep this going for ever.
                    if (copy == null || copy.occupant().lastUsedNanos() == copy.knownUseNanos || !moved.add(copy)) {
                        return copy;
                    }
                    residents.remove(copy);
                    enter(copy);
                }
                return null;
            }
        };
    }

    void reserve(Reservation copy) {
        bytesIn[Reservation.State.RESERVED.ordinal()] += copy.bytes;
        copy.host.count(copy.model(), 1);
        if (!copy.framework.isEmpty()) {
            byFramework
                    .computeIfAbsent(copy.framework, unused -> new LinkedHashSet<>())
                    .add(copy);
        }
    }

    Stream<Reservation> committedTo(String framework) {
        return byFramework.getOrDefault(framework, Set.of()).stream()
                .filter(copy -> copy.model().framework().equals(framework));
    }

    /** Runs {@code load} from {@link #startLoads} once the copy's room is really free. */
    void awaitRoom(Reservation copy, Runnable load) {
        awaitingRoom.put(copy, load);
    }

    void startLoads() {
        if (awaitingRoom.isEmpty()) {
            return;
        }
        for (Reservation copy : List.copyOf(awaitingRoom.keySet())) {
            if (sum(Reservation.State.LEAVING) == 0 || inMemory() + copy.bytes <= limit()) {
                startLoad(copy);
            }
        }
    }

    /** Its host has gone, so no room will ever be freed. The loads that wait are started, in order to fail. */
    void abandonWaiting() {
        List.copyOf(awaitingRoom.keySet()).forEach(this::startLoad);
    }

    /** Of the copy that has gone unused for longest; empty if there is none. */
    OptionalLong oldestUseNanos() {
        Iterator<Resident> oldestFirst = leastRecentlyUsed().iterator();
        return oldestFirst.hasNext()
                ? OptionalLong.of(((Reservation) oldestFirst.next()).knownUseNanos)
                : OptionalLong.empty();
    }

    void move(Reservation copy, Reservation.State next, long bytes) {
        if (copy.state == Reservation.State.FREED) {
            return;
        }
        if (copy.state == Reservation.State.RESIDENT) {
            residents.remove(copy);
        }
        boolean goes = next == Reservation.State.LEAVING || next == Reservation.State.FREED;
        if (goes && copy.state != Reservation.State.LEAVING) {
            copy.host.count(copy.model(), -1);
            byFramework.computeIfPresent(
                    copy.framework, (name, copies) -> copies.remove(copy) && copies.isEmpty() ? null : copies);
            if (!copy.framework.isEmpty()) {
                // A demand may wait at the gate for this share of its framework's quota.
                copy.host.scheduler.retryAll();
            }
        }
        bytesIn[copy.state.ordinal()] -= copy.bytes;
        bytesIn[next.ordinal()] += next == Reservation.State.FREED ? 0 : bytes;
        copy.state = next;
        copy.bytes = bytes;
        if (next == Reservation.State.RESIDENT) {
            enter(copy);
        }
        used = inMemory() + excess;
    }

    void evict(Reservation copy, Optional<Model> forWhom) {
        move(copy, Reservation.State.LEAVING, copy.bytes);
        copy.occupant().evict(forWhom);
    }

    /** Evicts what is idle, if measurements have put the pool over its budget. */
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

    private void startLoad(Reservation copy) {
        Runnable load = requireNonNull(awaitingRoom.remove(copy));
        move(copy, Reservation.State.LOADING, copy.bytes);
        load.run();
    }

    private void enter(Reservation copy) {
        copy.knownUseNanos = copy.occupant().lastUsedNanos();
        residents.add(copy);
    }

    private long limit() {
        if (excess == 0) {
            return capacity;
        }
        // A few small copies say nothing about the size of the next.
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
