package dev.glasshive.metrics;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;

/** One kind of one other process: what has been merged of it so far. Guarded by the {@link Merger}'s lock. */
final class MergedKind {
    private final Map<ProcessReport.Block, Column> columns;
    private final BiFunction<EntityKind, Labels, Scope> router;
    private final Account rest;
    private final Account unattributed;
    private Map<Long, Account> entities = new HashMap<>();

    MergedKind(Map<ProcessReport.Block, Column> columns, BiFunction<EntityKind, Labels, Scope> router) {
        this.columns = columns;
        this.router = router;
        this.rest = new Account();
        this.unattributed = new Account();
    }

    void merge(ProcessReport.Kind kind) {
        Map<Long, Account> left = entities;
        entities = new HashMap<>();
        for (ProcessReport.Entity entity : kind.entities()) {
            Account account = Objects.requireNonNullElseGet(left.remove(entity.id()), Account::new);
            Labels labels = new Labels(kind.labelNames(), entity.labelValues());
            account.update(entity.row(), local -> router.apply(local, labels));
            (entity.closed() ? left : entities).put(entity.id(), account);
        }
        // What a closed entity has recorded is part of the sender's rest from now on, and has been merged already.
        for (Account closed : left.values()) {
            closed.dropGauges();
            Arrays.setAll(rest.merged, cell -> rest.merged[cell] + closed.merged[cell]);
        }
        rest.update(kind.rest(), EntityKind::remainder);
        unattributed.update(kind.unattributed(), EntityKind::unattributed);
    }

    void dropGauges() {
        rest.dropGauges();
        unattributed.dropGauges();
        entities.values().forEach(Account::dropGauges);
    }

    /** One reported row. */
    private final class Account {
        /** The counts and sums that have been passed on, in the order of the columns. */
        final double[] merged = new double
                [columns.keySet().stream().mapToInt(ProcessReport.Block::cells).sum()];

        private final Map<Column, Shown> gauges = new HashMap<>(0);

        void update(ProcessReport.Row row, Function<EntityKind, Scope> scopes) {
            int first = 0;
            for (Map.Entry<ProcessReport.Block, Column> pair : columns.entrySet()) {
                ProcessReport.Block block = pair.getKey();
                Column column = pair.getValue();
                Scope scope = column.target(scopes.apply(column.kind));
                if (column.type == Family.Type.GAUGE) {
                    show(column, scope, row.get(block.firstCell()));
                } else {
                    for (int i = 0; i < block.cells(); i++) {
                        pass(scope, column.firstCell + i, first + i, row.get(block.firstCell() + i));
                    }
                }
                first += block.cells();
            }
        }

        void dropGauges() {
            gauges.values().forEach(gauge -> gauge.watch.close());
            gauges.clear();
        }

        private void pass(Scope scope, int cell, int index, double cumulative) {
            double rise = cumulative - merged[index];
            if (!Double.isFinite(rise)) {
                return;
            }
            if (scope.layout.cell(cell) == CellLayout.Cell.COUNT) {
                if (rise > 0) {
                    scope.addCount(cell, (long) rise);
                    merged[index] = cumulative;
                }
            } else if (Math.abs(rise) > (this == rest ? CellLayout.ROUNDING * Math.abs(cumulative) : 0)) {
                // The sender's rest is summed in another order as entities close. A change that may be rounding waits
                // until it grows.
                scope.addSum(cell, rise);
                merged[index] = cumulative;
            }
        }

        private void show(Column column, Scope scope, double value) {
            if (column.kind.isTimestamp(column)) {
                if (value > column.read(scope, 0)) {
                    scope.changeLevel(column.firstCell, value, false);
                }
                return;
            }
            Shown gauge = gauges.get(column);
            if (gauge != null && gauge.scope == scope) {
                gauge.value = value;
                return;
            }
            if (gauge != null) {
                gauge.watch.close();
            }
            gauges.put(column, new Shown(column, scope, value));
        }
    }

    /** A reported gauge, as it is shown here. */
    private static final class Shown {
        final Scope scope;
        final Watch watch;
        volatile double value;

        Shown(Column column, Scope scope, double first) {
            this.scope = scope;
            this.value = first;
            this.watch = new Gauge(column).watch(scope, () -> value);
        }
    }
}
