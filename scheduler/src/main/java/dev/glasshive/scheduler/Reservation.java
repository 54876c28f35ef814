package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The memory of one replica, from its reservation until it is freed. */
public final class Reservation implements Resident {
    final HostState host;
    final long sequence;
    final String framework;

    /** The time by which the pool has sorted this replica. It can lag behind the occupant's time of last use. */
    long indexedUseNanos;

    long bytes;
    State state = State.RESERVED;

    private final Model model;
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

    Reservation(Model model, HostState host, long bytes, long sequence) {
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

    /** Reports that the replica has loaded, takes this much, and may be evicted. A later call corrects the size. */
    public void settle(long measuredBytes, Occupant owner) {
        host.scheduler.change(() -> {
            if (state == State.LOADING || state == State.RESIDENT) {
                occupant = owner;
                host.pool.move(this, State.RESIDENT, measuredBytes);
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
}
