package dev.glasshive.metrics;

import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Supplier;

/** One kind's part of the reports: ids for its scopes, and the last rows of closed ones. Guarded by the ledger lock. */
final class Outbox {
    /** Past this many closed entities, the last counts of further ones are reported as part of the rest. */
    private static final int MAX_CLOSED = 10_000;

    private final IdentityHashMap<Scope, Long> ids = new IdentityHashMap<>();
    private final List<ProcessReport.Entity> closed = new ArrayList<>();
    private long nextId;

    void closed(Scope scope, double[] last) {
        Long id = ids.remove(scope);
        if (closed.size() < MAX_CLOSED && (id != null || scope.layout.hasCounts(last))) {
            closed.add(new ProcessReport.Entity(
                    id == null ? nextId++ : id, true, LabelValues.of(scope.key), ProcessReport.Row.of(last)));
        }
    }

    /** Reads the cells now. Call the result outside the lock, since it asks the gauges' sources. */
    Supplier<ProcessReport.Kind> read(Ledger ledger, Collection<Scope> scopes) {
        List<Supplier<ProcessReport.Entity>> open = new ArrayList<>();
        for (Scope scope : scopes) {
            if (!scope.isUntouched() || !scope.sources().isEmpty() || ids.containsKey(scope)) {
                long id = ids.computeIfAbsent(scope, unused -> nextId++);
                double[] row = scope.read();
                open.add(() -> new ProcessReport.Entity(id, false, LabelValues.of(scope.key), withSources(scope, row)));
            }
        }
        double[] rest = ledger.remainder.read();
        ledger.retired.mergeInto(rest, 0, rest.length);
        for (LabelSet set : ledger) {
            if (set.departed != null) {
                set.departed.mergeInto(rest, 0, rest.length);
            }
        }
        ProcessReport.Row unattributed = ProcessReport.Row.of(ledger.unattributed.read());
        List<ProcessReport.Block> blocks =
                ledger.schema.columns().map(Column::block).toList();
        List<ProcessReport.Entity> entities = new ArrayList<>(closed);
        closed.clear();
        return () -> {
            open.forEach(entity -> entities.add(entity.get()));
            return new ProcessReport.Kind(
                    ledger.schema.labelNames, blocks, withSources(ledger.remainder, rest), unattributed, entities);
        };
    }

    private static ProcessReport.Row withSources(Scope scope, double[] row) {
        scope.sources().forEach(source -> source.readInto(row));
        return ProcessReport.Row.of(row);
    }
}
