package dev.glasshive.metrics;

import dev.glasshive.metrics.LabelSet.State;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;

/** The most samples in a snapshot, and which label sets use them. Guarded by {@link #lock}. */
final class Budget {
    /**
     * What one kind needs.
     *
     * @param fixed samples that it may have whoever is named
     * @param timestamps its timestamp families, if it competes
     * @param labelSet what its dearest label set costs, if it competes
     */
    record Needs(long fixed, int timestamps, int labelSet) {}

    final LedgerLock lock = new LedgerLock();
    final int limit;
    final List<Ledger> ledgers = new ArrayList<>();

    /** Of the label sets that are announced, counting or lingering. */
    long shownSamples;

    /** Of the pinned label sets, named or not. */
    long pinnedSamples;

    private final Map<Object, Needs> needs = new HashMap<>();
    private BudgetAllocation room = BudgetAllocation.of(0, 0, 0);

    Budget(int limit) {
        this.limit = limit;
    }

    BudgetAllocation room() {
        return room;
    }

    /** Called before a family appears. Label sets that no longer fit go at once, since the limit is what was promised. */
    void require(Object owner, Needs needed, long now) {
        needs.put(owner, needed);
        room = roomAt(limit);
        shed(room.labelSets(), now, (ledger, set) -> set.state == State.LINGERING || isNeverUsed(ledger, set));
        shed(room.labelSets(), now, (ledger, set) -> set.pins == 0);
        shed(room.labelSets(), now, (ledger, set) -> true);
    }

    /** Whether a label set that has just opened, or been pinned, finds room. */
    boolean admits(Ledger ledger, LabelSet set, long now) {
        int cost = ledger.schema.samplesOf(set.key);
        if (set.pins == 0 || pinnedSamples > room.incumbents()) {
            return set.pins == 0 && shownSamples + cost <= room.incumbents();
        }
        shed(room.incumbents() - cost, now, Budget::isNeverUsed);
        return shownSamples + cost <= room.labelSets();
    }

    /** The smallest limit with room for the fixed families and the pins. */
    long needed() {
        long low = fixedSamples() + timestampFamilies();
        long high = low + 2 * (pinnedSamples + dearestLabelSet()) + 100;
        while (low < high) {
            long middle = (low + high) / 2;
            if (roomAt(middle).incumbents() >= pinnedSamples) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    private void shed(long target, long now, BiPredicate<Ledger, LabelSet> dispensable) {
        for (Ledger ledger : ledgers) {
            for (Iterator<LabelSet> sets = ledger.iterator(); shownSamples > target && sets.hasNext(); ) {
                LabelSet set = sets.next();
                if (set.state != State.FOLDED && dispensable.test(ledger, set)) {
                    if (set.state == State.COUNTING) {
                        ledger.demote(set, now);
                    }
                    if (set.state != State.FOLDED) {
                        ledger.fold(set);
                    }
                }
            }
        }
    }

    private static boolean isNeverUsed(Ledger ledger, LabelSet set) {
        return set.pins == 0 && !ledger.layout.hasCounts(set.read(ledger.layout));
    }

    private BudgetAllocation roomAt(long samples) {
        return BudgetAllocation.of(samples - fixedSamples(), timestampFamilies(), dearestLabelSet());
    }

    private long fixedSamples() {
        return needs.values().stream().mapToLong(Needs::fixed).sum();
    }

    private int timestampFamilies() {
        return needs.values().stream().mapToInt(Needs::timestamps).sum();
    }

    private int dearestLabelSet() {
        return needs.values().stream().mapToInt(Needs::labelSet).max().orElse(0);
    }
}
