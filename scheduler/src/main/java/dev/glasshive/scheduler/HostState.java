package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleSupplier;

/** The scheduler's record of one host. A new host is draining until {@link #setDraining} says otherwise. */
public final class HostState implements Host {
    /** A load that has taken this long counts as slow, and leaves its place to a quick one. */
    public static final Duration SLOW_LOAD = Duration.ofMillis(250);

    final Scheduler scheduler;
    final MemoryPool pool;

    /** The loads that have been bound here and have not ended. Each kind has {@link #loadsAtOnce} places. */
    private final Set<Reservation> quickLoads = new HashSet<>();

    private final Set<Reservation> slowLoads = new HashSet<>();

    private final String id;
    private final boolean node;
    private final int loadsAtOnce;
    private final DoubleSupplier load;
    private final IdentityHashMap<Model, Integer> held = new IdentityHashMap<>();
    private int copies;
    private boolean draining = true;
    private long excessBytes;
    private long retainedBytes;

    HostState(Scheduler scheduler, String id, boolean node, MemoryPool pool, int loadsAtOnce, DoubleSupplier load) {
        this.scheduler = scheduler;
        this.id = id;
        this.node = node;
        this.pool = pool;
        this.loadsAtOnce = loadsAtOnce;
        this.load = load;
    }

    public void setDraining(boolean value) {
        scheduler.change(() -> draining = value);
    }

    /** Sets the memory that the host has been measured to use beyond the sum of its replicas. */
    public void setExcess(long bytes) {
        setExcess(bytes, 0);
    }

    /** As {@link #setExcess(long)}, with further bytes that the host's process retains whatever is evicted. */
    public void setExcess(long bytes, long retained) {
        scheduler.change(() -> {
            pool.addExcess(bytes - excessBytes, retained - retainedBytes);
            excessBytes = bytes;
            retainedBytes = retained;
        });
    }

    /** Records a replica that the host has begun to load of its own accord. Call this on the scheduler's thread. */
    public Reservation adopt(Model model, long bytes) {
        Reservation replica = reserve(model, bytes, scheduler.nextSequence(), UseHistory.LONGEST_INTERVAL);
        pool.move(replica, Reservation.State.LOADING, bytes);
        return replica;
    }

    @Override
    public boolean isNode() {
        return node;
    }

    @Override
    public String id() {
        return id;
    }

    @Override
    public boolean isDraining() {
        return draining;
    }

    @Override
    public double load() {
        return Math.min(1, load.getAsDouble());
    }

    @Override
    public int copies() {
        return copies;
    }

    @Override
    public boolean holds(Model model) {
        return held.containsKey(model);
    }

    @Override
    public Memory memory() {
        return pool;
    }

    Reservation reserve(Model model, long bytes, long sequence, Duration reuseInterval) {
        Reservation replica = new Reservation(model, this, bytes, sequence, reuseInterval);
        pool.reserve(replica);
        return replica;
    }

    /** Has the workload load its model, once the replicas that were evicted for it have left memory. */
    CompletableFuture<Status> startLoad(Reservation replica, Ticket ticket) {
        CompletableFuture<Reservation> room = new CompletableFuture<>();
        CompletableFuture<Status> loaded = room.thenCompose(ticket.workload::load);
        // It counts while it waits for room too, or a queue of demands would evict every replica at once.
        (ticket.lane.slow() ? slowLoads : quickLoads).add(replica);
        Timers.Alarm overstay = scheduler.timers.after(
                SLOW_LOAD.toNanos(),
                () -> scheduler.change(() -> {
                    if (quickLoads.remove(replica)) {
                        slowLoads.add(replica);
                    }
                }));
        loaded.whenComplete((status, failure) -> {
            overstay.cancel();
            scheduler.change(() -> {
                quickLoads.remove(replica);
                slowLoads.remove(replica);
            });
        });
        pool.awaitRoom(replica, () -> room.complete(replica));
        pool.startLoads();
        return loaded;
    }

    boolean canLoad(SchedulingQueue.LaneKey lane) {
        if (quickLoads.size() + slowLoads.size() >= 2 * loadsAtOnce) {
            return false;
        }
        if (lane.slow()) {
            return slowLoads.size() < loadsAtOnce;
        }
        // A flood of loads would keep every core busy for seconds, and the models in use would wait for a core.
        boolean paced = !node && scheduler.queue.isFlooded(lane) && pool.hasSteadyUse(scheduler.timers.nanoTime());
        return quickLoads.size() < (paced ? Math.max(1, loadsAtOnce / 4) : loadsAtOnce);
    }

    void count(Model model, int change) {
        copies += change;
        held.merge(model, change, (before, more) -> before + more == 0 ? null : before + more);
    }
}
