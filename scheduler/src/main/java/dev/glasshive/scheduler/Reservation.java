package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The memory of one replica, from its reservation until it is freed. */
public final class Reservation implements Resident {
    final HostState host;
    final long sequence;
    final String framework;

    long bytes;
    State state = State.RESERVED;

    private final Model model;
    private final Duration demandInterval;
    private final long madeNanos;

    /** The part of {@link #bytes} that its runs have added, and how many reports have raised that. */
    private long grownBytes;

    private int rises;
    private @Nullable Occupant occupant;

    enum State {
        /** The replica waits for evicted ones to leave memory. */
        RESERVED,
        LOADING,
        RESIDENT,
        /** The replica has been evicted, and is still in memory. */
        LEAVING,
        FREED
    }

    Reservation(Model model, HostState host, long bytes, long sequence, Duration demandInterval) {
        this.demandInterval = demandInterval;
        this.madeNanos = host.scheduler.timers.nanoTime();
        this.model = model;
        this.framework = model.framework();
        this.host = host;
        this.bytes = bytes;
        this.sequence = sequence;
    }

    @Override
    public Model model() {
        return model;
    }

    @Override
    public HostState host() {
        return host;
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public boolean isPinned() {
        return model.isPinned() && (occupant == null || !occupant.isSpare());
    }

    @Override
    public boolean isInUse() {
        return occupant != null && occupant.isInUse();
    }

    @Override
    public OptionalLong lastUsedNanos() {
        return state == State.RESIDENT ? OptionalLong.of(occupant().lastUsedNanos()) : OptionalLong.empty();
    }

    @Override
    public Duration reuseInterval() {
        return state == State.RESIDENT
                ? Duration.ofNanos(host.scheduler.timers.nanoTime() - priorUseNanos())
                : demandInterval;
    }

    /** Reports that the replica has loaded, takes this much, and may be evicted. A later call corrects the size. */
    public void settle(long measuredBytes, Occupant owner) {
        host.scheduler.change(() -> {
            if (state == State.LOADING || state == State.RESIDENT) {
                occupant = owner;
                host.pool.move(this, State.RESIDENT, measuredBytes + grownBytes);
            }
        });
    }

    /** Reports how much memory the loaded replica's runs have kept so far. */
    public void grown(long total) {
        host.scheduler.change(() -> {
            if (state == State.RESIDENT) {
                long change = total - grownBytes;
                rises += change > 0 ? 1 : 0;
                grownBytes = total;
                host.pool.move(this, State.RESIDENT, bytes + change);
            }
        });
    }

    /** Reports that the replica has left memory, for whatever reason. */
    public void freed() {
        host.scheduler.change(() -> host.pool.move(this, State.FREED, bytes));
    }

    Occupant occupant() {
        return requireNonNull(occupant);
    }

    /** The time of the use before the last, by which replicas are evicted. */
    long priorUseNanos() {
        return occupant().lastUsedNanos() - occupant().reuseNanos();
    }

    long ageNanos() {
        return host.scheduler.timers.nanoTime() - madeNanos;
    }

    /** A model that grows once may only have loaded something at its first run, and would do so again after an eviction. */
    boolean isLeaking() {
        long capacity = host.pool.capacityBytes();
        return grownBytes > capacity / 4 && (rises > 1 || bytes > capacity);
    }
}
