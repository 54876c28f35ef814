package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Adds what other processes record to this registry's instruments of the same names. Reports are cumulative, so a lost
 * or repeated one does no harm. A process's counts outlive it, and its gauges do not.
 */
public final class Merger {
    private static final System.Logger LOG = System.getLogger(Merger.class.getName());
    private static final int MAX_WARNINGS = 64;

    private final Registry registry;

    // Guarded by this object's lock, which comes before any kind's.
    private final Map<String, Incarnation> processes = new HashMap<>();
    private final Map<EntityKind, Router> routers = new HashMap<>();
    private final Set<String> skipped = new HashSet<>();

    /** Finds the scope for an entity of another process. */
    public interface Router {
        /** Null counts the entity under {@code __other__}. */
        @Nullable
        Scope scopeOf(Labels labels);
    }

    private static final class Incarnation {
        final long number;
        final Map<String, MergedKind> kinds = new HashMap<>();
        long sequence;

        Incarnation(long number) {
            this.number = number;
        }

        void end() {
            sequence = Long.MAX_VALUE;
            kinds.values().forEach(MergedKind::dropGauges);
            kinds.clear();
        }
    }

    Merger(Registry registry) {
        this.registry = registry;
    }

    /**
     * Says where a kind's reported entities count. Without this they are looked up by their labels, which opens their
     * scopes; closing those is left to you or to {@link EntityKind#expireAfter}.
     */
    public synchronized Merger route(EntityKind kind, Router router) {
        routers.put(kind, requireNonNull(router));
        return this;
    }

    /**
     * Merges what is new in a {@link Registry#report}. One that a later report has overtaken is passed over, as is one
     * from an incarnation that has been retired or replaced.
     *
     * @param incarnation rises each time that the process is started
     * @throws IllegalArgumentException if the bytes are no report; nothing is merged then
     */
    public void merge(String process, long incarnation, byte[] report) {
        ProcessReport parsed = ProcessReport.parse(report);
        synchronized (this) {
            Incarnation sender = present(process, incarnation);
            if (sender.number == incarnation && parsed.sequence() > sender.sequence) {
                sender.sequence = parsed.sequence();
                for (ProcessReport.Kind kind : parsed.kinds()) {
                    sender.kinds
                            .computeIfAbsent(kind.blocks().get(0).name(), unused -> bind(kind))
                            .merge(kind);
                }
            }
        }
    }

    /** The process has ended: its gauges go, and its counts stay. */
    public synchronized void retire(String process, long incarnation) {
        Incarnation known = present(process, incarnation);
        if (known.number == incarnation) {
            known.end();
        }
    }

    private Incarnation present(String process, long incarnation) {
        Incarnation known = processes.get(process);
        if (known != null && known.number >= incarnation) {
            return known;
        }
        if (known != null) {
            known.end();
        }
        Incarnation fresh = new Incarnation(incarnation);
        processes.put(process, fresh);
        return fresh;
    }

    private MergedKind bind(ProcessReport.Kind kind) {
        Map<ProcessReport.Block, Column> columns = new LinkedHashMap<>();
        for (ProcessReport.Block block : kind.blocks()) {
            Column column = registry.column(block.name());
            if (column != null
                    && column.block().shape() == block.shape()
                    && column.block().cells() == block.cells()) {
                columns.put(block, column);
            } else if (skipped.size() < MAX_WARNINGS && skipped.add(block.name())) {
                LOG.log(
                        System.Logger.Level.WARNING,
                        "another process reports " + block.name() + ", which is not merged: it is "
                                + (column == null ? "not declared here" : "declared otherwise here"));
            }
        }
        return new MergedKind(columns, this::scopeOf);
    }

    private Scope scopeOf(EntityKind kind, Labels labels) {
        Router router = routers.get(kind);
        if (router != null) {
            return Objects.requireNonNullElseGet(router.scopeOf(labels), kind::remainder);
        }
        return kind.lookUp(kind.schema.labelNames.stream().map(labels::get).toArray(String[]::new));
    }
}
