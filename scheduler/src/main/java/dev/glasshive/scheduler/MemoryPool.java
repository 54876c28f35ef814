package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One memory budget, and the replicas in it. Decisions go by the committed bytes, which leave out evicted replicas; a
 * load then waits until those have left memory. If hosts measure more than their replicas add up to, every estimate is
 * taken to be too small in that proportion.
 */
public final class MemoryPool implements Memory {
    /** A load that takes longer than this is not expected to end soon. */
    private static final long RECENT_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** A replica that has been used twice within this time is in steady use. The answer is kept for as long. */
    private static final Duration STEADY_INTERVAL = Duration.ofSeconds(3);

    private final long capacity;
    private final ResidentOrder residents = new ResidentOrder(Reservation::priorUseNanos);

    /** Made when a plugin first asks for it, since no built-in one does. */
    private @Nullable ResidentOrder byLastUse;

    /** The replicas that are reserved or loading. */
    private final Set<Reservation> incoming = new LinkedHashSet<>();

    /** The loaded replicas whose runs keep more and more memory. */
    private final Set<Reservation> leaking = new LinkedHashSet<>();

    private final Map<Reservation, Runnable> awaitingRoom = new LinkedHashMap<>();
    private final long[] bytesIn = new long[Reservation.State.values().length];
    /** The replicas by the framework that owned them when they were reserved, until they are evicted or freed. */
    private final Map<String, Set<Reservation>> byFramework = new HashMap<>();

    private volatile long excess;
    private volatile long retained;
    private volatile long used;

    private OptionalLong steadyUseCheckedNanos = OptionalLong.empty();
    private boolean steadyUse;

    public MemoryPool(long capacity) {
        this.capacity = capacity;
    }

    /** The bytes that are in memory or loading, including the measured excess. Safe on any thread. */
    public long usedBytes() {
        return used;
    }

    /** The measured bytes that belong to no replica. Safe on any thread. */
    public long excessBytes() {
        return excess + retained;
    }

    /** The part of {@link #excessBytes} that takes room from replicas. Safe on any thread. */
    public long countedExcessBytes() {
        return excess + countedRetained();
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

    @Override
    public Iterable<Resident> leastRecentlyUsed() {
        if (byLastUse == null) {
            byLastUse = residents.sortedBy(replica -> replica.occupant().lastUsedNanos());
        }
        return byLastUse;
    }

    @Override
    public Iterable<Resident> evictionOrder() {
        return residents;
    }

    @Override
    public Stream<Resident> recentLoads() {
        return incoming.stream()
                .filter(replica -> replica.ageNanos() < RECENT_NANOS)
                .map(Resident.class::cast);
    }

    boolean hasSteadyUse(long now) {
        if (steadyUseCheckedNanos.isEmpty() || now - steadyUseCheckedNanos.getAsLong() >= STEADY_INTERVAL.toNanos()) {
            steadyUseCheckedNanos = OptionalLong.of(now);
            steadyUse = residents.replicas().stream()
                    .anyMatch(replica -> replica.reuseInterval().compareTo(STEADY_INTERVAL) < 0);
        }
        return steadyUse;
    }

    void reserve(Reservation replica) {
        bytesIn[Reservation.State.RESERVED.ordinal()] += replica.bytes;
        replica.host.count(replica.model(), 1);
        incoming.add(replica);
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
            leaking.remove(replica);
            if (byLastUse != null) {
                byLastUse.remove(replica);
            }
        } else if (next != Reservation.State.LOADING) {
            incoming.remove(replica);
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
        used = inMemory() + excessBytes();
    }

    void evict(Reservation replica, Optional<Model> beneficiary, String plugin) {
        move(replica, Reservation.State.LEAVING, replica.bytes);
        replica.occupant().evict(beneficiary, plugin);
    }

    /** If measurements have put the pool over its budget, evicts the replicas that leak, busy or not, and then idle ones. */
    void shrinkToFit() {
        for (Reservation replica : List.copyOf(leaking)) {
            if (shortfall(0) > 0 && !replica.isPinned()) {
                evict(replica, Optional.empty(), "");
            }
        }
        long missing = shortfall(0);
        if (missing == 0) {
            return;
        }
        List<Reservation> victims = new ArrayList<>();
        for (Iterator<Resident> all = residents.iterator(); missing > 0 && all.hasNext(); ) {
            Resident resident = all.next();
            if (!resident.isPinned() && !resident.isInUse()) {
                victims.add((Reservation) resident);
                missing -= resident.bytes();
            }
        }
        victims.forEach(victim -> evict(victim, Optional.empty(), ""));
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // only the scheduler's thread writes it
    void addExcess(long change, long retainedChange) {
        excess += change;
        retained += retainedChange;
        used = inMemory() + excessBytes();
    }

    private void startLoad(Reservation replica) {
        Runnable load = requireNonNull(awaitingRoom.remove(replica));
        move(replica, Reservation.State.LOADING, replica.bytes);
        load.run();
    }

    private void enter(Reservation replica) {
        residents.add(replica);
        if (byLastUse != null) {
            byLastUse.add(replica);
        }
        if (replica.isLeaking()) {
            leaking.add(replica);
        }
    }

    private long limit() {
        long room = capacity - countedRetained();
        if (excess == 0) {
            return room;
        }
        // The error is taken over at least a quarter of the budget, since a few small replicas say little of it.
        double error = (double) excess / Math.max((double) inMemory(), capacity / 4.0);
        return Math.min(room - excess, (long) ((double) room / (1 + error)));
    }

    /** No eviction frees retained memory, so without this bound it would have every model evicted after each request. */
    private long countedRetained() {
        return Math.min(retained, capacity / 2);
    }

    private long inMemory() {
        return sum(Reservation.State.LOADING) + sum(Reservation.State.RESIDENT) + sum(Reservation.State.LEAVING);
    }

    private long sum(Reservation.State state) {
        return bytesIn[state.ordinal()];
    }
}
