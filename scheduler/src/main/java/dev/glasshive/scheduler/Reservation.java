package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One copy's room, from its reservation until it is freed. */
public final class Reservation implements Resident {
    final HostState host;
    final long sequence;
    final String framework;

    /** Its key among the residents, which can lag behind its occupant's. */
    long indexedUseNanos;

    long bytes;
    State state = State.RESERVED;

    private final Model model;
    private @Nullable Occupant occupant;

    enum State {
        /** It waits for evicted copies to go. */
        RESERVED,
        LOADING,
        RESIDENT,
        /** Evicted, and still in memory. */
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

    /** It is loaded, takes this much, and may be evicted from now on. A later call corrects the size. */
    public void settle(long measuredBytes, Occupant owner) {
        host.scheduler.change(() -> {
            if (state == State.LOADING || state == State.RESIDENT) {
                occupant = owner;
                host.pool.move(this, State.RESIDENT, measuredBytes);
            }
        });
    }

    /** It has left memory, for whatever reason. */
    public void freed() {
        host.scheduler.change(() -> host.pool.move(this, State.FREED, bytes));
    }

    Occupant occupant() {
        return requireNonNull(occupant);
    }
}
