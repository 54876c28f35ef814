package dev.glasshive.metrics;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One entity's row of numbers. Open it when the entity is registered, keep it, and pass it to the kind's instruments.
 */
public final class Scope extends Cells implements AutoCloseable {
    final EntityKind kind;

    /** See {@link LabelValues#keyOf}. */
    final Object key;

    final boolean alwaysNamed;

    /** False once closed, and in the ledger's remainder and unattributed scopes. Set under the kind's lock. */
    volatile boolean open;

    /** Null unless the scope is in the ledger. Set under the ledger lock. */
    volatile @Nullable LabelSet labelSet;

    // Its neighbours among the label set's members, guarded by the ledger lock.
    @Nullable
    Scope previous;

    @Nullable
    Scope next;

    /** Replaced whole under this scope's lock, so that a snapshot can read it without the lock. */
    private volatile List<Gauge.Source> sources = List.of();

    Scope(EntityKind kind, Object key, boolean alwaysNamed) {
        super(kind.schema.layout);
        this.kind = kind;
        this.key = key;
        this.alwaysNamed = alwaysNamed;
    }

    /**
     * Whether a snapshot shows this entity under its labels now, and not as part of {@code __other__}. For a scope that
     * is opened during a snapshot or {@link Registry#maintain}, this is false until that has ended.
     */
    public boolean isNamed() {
        LabelSet set = labelSet;
        return set != null && set.state.isNamed();
    }

    /**
     * Names the entity from now on, as if it had been opened pinned, until the result is closed. Its series count at once,
     * without first showing 0 for two intervals.
     */
    public Watch pin() {
        return kind.pin(this);
    }

    /**
     * Retires the entity from every family. Its gauges go at once; its counters stay, frozen, for the linger time.
     * Whatever is recorded through this scope afterwards still reaches the totals.
     */
    @Override
    public void close() {
        kind.close(this);
    }

    List<Gauge.Source> sources() {
        return sources;
    }

    synchronized Watch attach(Gauge.Source source) {
        sources = List.copyOf(Stream.concat(sources.stream(), Stream.of(source)).toList());
        return () -> detach(source);
    }

    private synchronized void detach(Gauge.Source source) {
        sources = sources.stream().filter(other -> other != source).toList();
    }
}
