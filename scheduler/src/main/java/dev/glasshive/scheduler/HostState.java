package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.util.IdentityHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleSupplier;

/** The scheduler's record of one host. A new host is draining until {@link #setDraining} says otherwise. */
public final class HostState implements Host {
    final Scheduler scheduler;
    final MemoryPool pool;

    /** Loads that have been bound here and have not ended. */
    private int loading;

    private final String id;
    private final boolean node;
    private final int loadsAtOnce;
    private final DoubleSupplier load;
    private final IdentityHashMap<Model, Integer> held = new IdentityHashMap<>();
    private int copies;
    private boolean draining = true;
    private long excessBytes;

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
        scheduler.change(() -> {
            pool.addExcess(bytes - excessBytes);
            excessBytes = bytes;
        });
    }

    /** Records a replica that the host has begun to load of its own accord. Call this on the scheduler's thread. */
    public Reservation adopt(Model model, long bytes) {
        Reservation replica = reserve(model, bytes, scheduler.nextSequence());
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

    Reservation reserve(Model model, long bytes, long sequence) {
        Reservation replica = new Reservation(model, this, bytes, sequence);
        pool.reserve(replica);
        return replica;
    }

    /** Has the workload load its model, once the replicas that were evicted for it have left memory. */
    CompletableFuture<Status> startLoad(Reservation replica, Workload workload) {
        CompletableFuture<Reservation> room = new CompletableFuture<>();
        CompletableFuture<Status> loaded = room.thenCompose(workload::load);
        pool.awaitRoom(replica, () -> {
            loading++;
            loaded.whenComplete((status, failure) -> scheduler.change(() -> loading--));
            room.complete(replica);
        });
        pool.startLoads();
        return loaded;
    }

    boolean canLoad() {
        return loading < loadsAtOnce;
    }

    void count(Model model, int change) {
        copies += change;
        held.merge(model, change, (before, more) -> before + more == 0 ? null : before + more);
    }
}
