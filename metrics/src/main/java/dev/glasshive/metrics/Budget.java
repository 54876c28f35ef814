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
     * The samples that one kind needs.
     *
     * @param fixed the samples that it has whichever entities are named
     * @param timestamps the number of its timestamp families, if it competes
     * @param labelSet the samples of its largest label set, if it competes
     */
    record Needs(long fixed, int timestamps, int labelSet) {}

    final LedgerLock lock = new LedgerLock();
    final int limit;
    final List<Ledger> ledgers = new ArrayList<>();

    /** The samples of the label sets that are announced, counting or lingering. */
    long shownSamples;

    /** The samples of the label sets that must always be named, whether or not they have found room. */
    long alwaysNamedSamples;

    private final Map<Object, Needs> needs = new HashMap<>();
    private BudgetAllocation allocation = BudgetAllocation.of(0, 0, 0);

    Budget(int limit) {
        this.limit = limit;
    }

    BudgetAllocation allocation() {
        return allocation;
    }

    /**
     * Makes room before a family is added. Label sets that do not fit are dropped at once, since the limit must hold.
     */
    void require(Object owner, Needs needed, long now) {
        needs.put(owner, needed);
        allocation = allocationAt(limit);
        shed(allocation.labelSets(), now, (ledger, set) -> set.state == State.LINGERING || isNeverUsed(ledger, set));
        shed(allocation.labelSets(), now, (ledger, set) -> set.alwaysNamedMembers == 0);
        shed(allocation.labelSets(), now, (ledger, set) -> true);
    }

    /** Whether there is room for a label set that has just opened, or has gained a member that must always be named. */
    boolean admits(Ledger ledger, LabelSet set, long now) {
        int cost = ledger.schema.samplesOf(set.key);
        if (set.alwaysNamedMembers == 0 || alwaysNamedSamples > allocation.incumbents()) {
            return set.alwaysNamedMembers == 0 && shownSamples + cost <= allocation.incumbents();
        }
        shed(allocation.incumbents() - cost, now, Budget::isNeverUsed);
        return shownSamples + cost <= allocation.labelSets();
    }

    /** The smallest limit with room for the fixed families and the label sets that must always be named. */
    long needed() {
        return neededFor(alwaysNamedSamples);
    }

    /** The smallest limit with room for every label set that has an open entity. */
    long neededForAll() {
        return neededFor(ledgers.stream().mapToLong(Budget::wantedSamples).sum());
    }

    /** How many label sets of one kind fit, if each kind gets room in proportion to what its open entities would take. */
    long roomFor(Schema schema) {
        long all = ledgers.stream().mapToLong(Budget::wantedSamples).sum();
        long own = ledgers.stream()
                .filter(ledger -> ledger.schema == schema)
                .mapToLong(Budget::wantedSamples)
                .sum();
        return (own == 0 ? allocation.incumbents() : allocation.incumbents() * own / all)
                / Math.max(1, schema.samples(Export.Rows.EACH_LABEL_SET));
    }

    private static long wantedSamples(Ledger ledger) {
        long samples = 0;
        for (LabelSet set : ledger) {
            samples += set.members > 0 && ledger.schema.canName(set.key) ? ledger.schema.samplesOf(set.key) : 0;
        }
        return samples;
    }

    private long neededFor(long namedSamples) {
        long low = fixedSamples() + timestampFamilies();
        long high = low + 2 * (namedSamples + largestLabelSet()) + 100;
        while (low < high) {
            long middle = (low + high) / 2;
            if (allocationAt(middle).incumbents() >= namedSamples) {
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
        return set.alwaysNamedMembers == 0 && !ledger.layout.hasCounts(set.read(ledger.layout));
    }

    private BudgetAllocation allocationAt(long samples) {
        return BudgetAllocation.of(samples - fixedSamples(), timestampFamilies(), largestLabelSet());
    }

    private long fixedSamples() {
        return needs.values().stream().mapToLong(Needs::fixed).sum();
    }

    private int timestampFamilies() {
        return needs.values().stream().mapToInt(Needs::timestamps).sum();
    }

    private int largestLabelSet() {
        return needs.values().stream().mapToInt(Needs::labelSet).max().orElse(0);
    }
}
