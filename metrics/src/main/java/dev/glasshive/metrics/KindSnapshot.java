package dev.glasshive.metrics;

import dev.glasshive.metrics.LabelSet.State;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * One kind's part of a snapshot. The constructor reads every cell once, under the ledger lock, so that totals, named
 * series and the remainder agree.
 */
final class KindSnapshot {
    private final Schema schema;
    private final CellLayout layout;
    private final List<Export> exports;
    private final List<Reading> named = new ArrayList<>();
    private final Reading remainder;
    private final Reading total;
    private final boolean showsRemainder;
    private final List<Stamps> stamps = new ArrayList<>();
    private final List<Watched> watched = new ArrayList<>();

    @SuppressWarnings("ArrayRecordComponent")
    private record Watched(List<Gauge.Source> sources, double[] row) {}

    private record Stamp(Object key, double seconds) {}

    /** The label sets that have a value in one timestamp family, of which {@code limit} may be named. */
    private record Stamps(Export family, List<Stamp> found, int limit) {}

    KindSnapshot(Ledger ledger, boolean mayFold) {
        schema = ledger.schema;
        layout = ledger.layout;
        exports = List.copyOf(schema.exports);
        for (Export export : exports) {
            if (export.rows() == Export.Rows.MOST_RECENT) {
                int limit = ledger.budget == null
                        ? Integer.MAX_VALUE
                        : ledger.budget.allocation().perTimestampFamily();
                stamps.add(new Stamps(export, new ArrayList<>(), limit));
            }
        }
        double[] folded = layout.newRow();
        double[] all = layout.newRow();
        for (LabelSet set : ledger) {
            read(set, folded, all);
        }
        ledger.remainder.mergeInto(folded, 0, folded.length);
        watch(ledger.remainder, folded);
        ledger.unattributed.mergeInto(all, 0, all.length);
        ledger.retired.mergeInto(all, 0, all.length);
        layout.accumulate(all, folded, 1);
        layout.holdAbove(all, ledger.totalShown, all);

        layout.holdAbove(folded, ledger.remainderShown, all);
        stamps.forEach(family -> foldOldStamps(family, ledger.remainder, folded));

        remainder = new Reading(Names.OTHER, Labels.NONE, folded, true, ledger.remainderExemplars.copyExemplars());
        total = new Reading("", Labels.NONE, all, true, ledger.totalExemplars.copyExemplars());
        // The remainder shows from the start, since a scraper would miss the first events of a series that appears
        // late.
        showsRemainder = mayFold || !schema.showsAnyLabel() || layout.hasCounts(folded);
    }

    /** Call this outside the ledger lock, since a gauge's source may take a lock of its owner. */
    void addFamiliesTo(List<Family> families) {
        for (Watched scope : watched) {
            scope.sources().forEach(source -> source.readInto(scope.row()));
        }
        for (Export export : exports) {
            if (export.rows() == Export.Rows.NONE) {
                continue;
            }
            List<Reading> readings = new ArrayList<>();
            Reading rest = remainder.under(schema.remainderLabels(export));
            switch (export.rows()) {
                case TOTAL -> readings.add(total);
                case MOST_RECENT -> addStamps(export, rest, readings);
                default -> {
                    for (Reading reading : named) {
                        if (export.covers(reading.key()) && (reading.live() || export.accumulates())) {
                            readings.add(reading);
                        }
                    }
                    if (showsRemainder) {
                        readings.add(rest);
                    }
                }
            }
            families.add(export.family(readings));
        }
    }

    private void read(LabelSet set, double[] folded, double[] all) {
        State state = set.state;
        double[] row = folded;
        if (set.wasAlwaysFolded()) {
            set.mergeInto(folded, 0, folded.length);
        } else {
            double[] recorded = set.read(layout);
            set.apportion(recorded, all, folded, layout);
            switch (state) {
                case COUNTING -> row = set.show(recorded, layout);
                case ANNOUNCED -> {
                    row = recorded;
                    layout.clearCounts(row);
                }
                case FOLDED, LINGERING -> layout.mergeLevels(folded, recorded);
            }
        }
        if (state != State.FOLDED) {
            double[] shown = state.isNamed() ? row : set.frozen();
            named.add(new Reading(set.key, schema.labelsOf(set.key), shown, state.isNamed(), set.copyExemplars()));
        }
        for (Scope member = set.firstMember; member != null; member = member.next) {
            watch(member, row);
        }
        for (int i = 0; i < stamps.size() && !set.isUntouched(); i++) {
            double[] seconds = {0};
            set.mergeInto(seconds, stamps.get(i).family().column().firstCell, 1);
            if (seconds[0] != 0) {
                stamps.get(i).found().add(new Stamp(set.key, seconds[0]));
            }
        }
    }

    private void watch(Scope scope, double[] row) {
        if (!scope.sources().isEmpty()) {
            watched.add(new Watched(scope.sources(), row));
        }
    }

    /** Keeps the most recent timestamps, whether or not other families name their entities, and folds the rest. */
    private void foldOldStamps(Stamps stamps, Scope overLimit, double[] folded) {
        double[] latest = {0};
        int cell = stamps.family().column().firstCell;
        overLimit.mergeInto(latest, cell, 1);
        List<Stamp> found = new ArrayList<>(stamps.found());
        stamps.found().clear();
        if (found.size() > stamps.limit()) {
            found.sort(Comparator.comparingDouble(Stamp::seconds).reversed());
        }
        for (Stamp stamp : found) {
            if (stamps.found().size() < stamps.limit()
                    && schema.canName(stamp.key())
                    && stamps.family().covers(stamp.key())) {
                stamps.found().add(stamp);
            } else {
                latest[0] = Math.max(latest[0], stamp.seconds());
            }
        }
        folded[cell] = latest[0];
    }

    private void addStamps(Export export, Reading rest, List<Reading> readings) {
        int cell = export.column().firstCell;
        Stamps family = stamps.stream()
                .filter(each -> each.family().equals(export))
                .findFirst()
                .orElseThrow();
        for (Stamp stamp : family.found()) {
            double[] row = new double[cell + 1];
            row[cell] = stamp.seconds();
            readings.add(new Reading(stamp.key(), schema.labelsOf(stamp.key()), row, true, null));
        }
        if (rest.cells()[cell] != 0) {
            readings.add(rest);
        }
    }
}
