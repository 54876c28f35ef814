package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import dev.glasshive.metrics.LabelSet.State;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One kind's label sets, and the accounts that keep each event in one series for good. Guarded by the ledger lock.
 *
 * <p>A label set is named if it has series of its own. Otherwise it is folded: summed into the remainder, which is the
 * series labelled {@code __other__}.
 */
final class Ledger implements Iterable<LabelSet> {
    final Schema schema;
    final CellLayout layout;

    /** Takes the events of entities past the kind's limit, and the remainder's share of label sets that are gone. */
    final Scope remainder;

    /** Takes the events that belong to no entity. They show only in totals. */
    final Scope unattributed;

    /** The counts of series that are gone. They too show in totals alone. */
    final Cells retired;

    final double[] remainderShown;
    final double[] totalShown;
    final Exemplars remainderExemplars = new Exemplars();
    final Exemplars totalExemplars = new Exemplars();

    /** Null if every label set is named. */
    final @Nullable Budget budget;

    int entities;
    int namedEntities;

    private final Map<Object, Scope> scopes;
    private final long lingerNanos;

    /**
     * A label set is usually found through the open scope that has exactly its labels. These sets have no such scope.
     */
    private final Map<Object, LabelSet> setsWithoutOwnScope = new HashMap<>();

    private @Nullable LabelSet first;
    private @Nullable LabelSet last;

    Ledger(EntityKind kind, Map<Object, Scope> scopes, @Nullable Budget budget, long lingerNanos) {
        this.schema = kind.schema;
        this.layout = schema.layout;
        this.scopes = scopes;
        this.budget = budget;
        this.lingerNanos = lingerNanos;
        remainder = new Scope(kind, Names.OTHER, false);
        unattributed = new Scope(kind, "", false);
        retired = new Cells(layout);

        remainderShown = layout.newRow();
        totalShown = layout.newRow();
    }

    /** Takes in a scope, under the label values in {@code key}. It may have been recorded in already. */
    void join(Scope scope, Object key, long now) {
        LabelSet known = find(key);
        LabelSet set = known == null ? append(new LabelSet(key), now) : known;
        if (key.equals(scope.key)) {
            setsWithoutOwnScope.remove(key);
        } else if (known == null) {
            setsWithoutOwnScope.put(key, set);
        }
        if (set.state == State.LINGERING && set.members == 0) {
            // This comes first, so that what the scope has recorded already goes to the set's own series.
            startCounting(set);
        }
        set.add(scope);
        countMember(set, scope, 1);
        if (set.state == State.FOLDED && (known == null || scope.alwaysNamed) && admits(set, now)) {
            // A new set counts at once, since it has no history that a scraper could mistake for a rise.
            if (known == null) {
                setState(set, State.COUNTING);
            } else {
                announce(set, now);
            }
        }
    }

    /** Returns the scope's last row. */
    double[] leave(Scope scope, LabelSet set, long now) {
        countMember(set, scope, -1);
        set.remove(scope);
        if (set.key.equals(scope.key)) {
            setsWithoutOwnScope.put(set.key, set);
        }
        if (set.departed == null) {
            set.departed = new Cells(layout);
        }
        double[] held = scope.seal(set.departed);
        set.departed.addAll(held);
        if (set.members == 0 && set.state != State.LINGERING) {
            demote(set, now);
        }
        return held;
    }

    void pin(LabelSet set, long now) {
        if (++set.alwaysNamedMembers == 1 && budget != null && schema.canName(set.key)) {
            budget.alwaysNamedSamples += schema.samplesOf(set.key);
        }
        if (set.state == State.FOLDED ? admits(set, now) : set.state != State.COUNTING) {
            startCounting(set);
        }
    }

    void unpin(LabelSet set) {
        if (--set.alwaysNamedMembers == 0 && budget != null && schema.canName(set.key)) {
            budget.alwaysNamedSamples -= schema.samplesOf(set.key);
        }
    }

    void announce(LabelSet set, long now) {
        set.sinceNanos = now;
        setState(set, State.ANNOUNCED);
    }

    void startCounting(LabelSet set) {
        double[] recorded = set.read(layout);

        set.countFrom(recorded, layout);
        setState(set, State.COUNTING);
    }

    /** Freezes the set's series; or drops them, if they show nothing that a scraper could miss. */
    void demote(LabelSet set, long now) {
        if (set.state == State.COUNTING) {
            double[] recorded = set.read(layout);

            set.noteActivity(recorded, layout, now);
            set.freeze(recorded, layout);
            if (lingerNanos > 0 && layout.hasCounts(set.frozen())) {
                setState(set, State.LINGERING);
                return;
            }
        }
        fold(set);
    }

    void endLingeringIfDue(LabelSet set, long now) {
        if (set.state == State.LINGERING && now - set.sinceNanos >= lingerNanos) {
            fold(set);
        }
    }

    /** Drops the series of a set that is not counting, and the set too if it has no members. */
    void fold(LabelSet set) {
        setState(set, State.FOLDED);
        set.forgetSeries();
        if (set.members == 0) {
            double[] named = layout.newRow();
            double[] folded = layout.newRow();
            set.apportion(requireNonNull(set.departed).seal(remainder), named, folded, layout);
            retired.addAll(named);
            remainder.addAll(folded);
            setsWithoutOwnScope.remove(set.key);
            unlink(set);
        }
    }

    /** Iterates in the order of opening. The set last returned may be folded meanwhile. */
    @Override
    public Iterator<LabelSet> iterator() {
        return new Iterator<>() {
            private @Nullable LabelSet upcoming = first;

            @Override
            public boolean hasNext() {
                return upcoming != null;
            }

            @Override
            public LabelSet next() {
                LabelSet set = requireNonNull(upcoming);
                upcoming = set.next;
                return set;
            }
        };
    }

    private boolean admits(LabelSet set, long now) {
        return schema.canName(set.key) && (budget == null || budget.admits(this, set, now));
    }

    private @Nullable LabelSet find(Object key) {
        Scope namesake = scopes.get(key);
        LabelSet set = namesake == null ? null : namesake.labelSet;
        return set != null && set.key.equals(key) ? set : setsWithoutOwnScope.get(key);
    }

    /** Counts a member in (1) or out (-1). Call this while the member is in the set. */
    private void countMember(LabelSet set, Scope member, int change) {
        entities += change;
        namedEntities += set.state.isNamed() ? change : 0;
        if (budget != null && member.alwaysNamed && set.alwaysNamedMembers == 1 && schema.canName(set.key)) {
            budget.alwaysNamedSamples += (long) change * schema.samplesOf(set.key);
        }
    }

    private void setState(LabelSet set, State next) {
        State before = set.state;
        set.state = next;
        namedEntities += set.members * Boolean.compare(next.isNamed(), before.isNamed());
        if (budget != null) {
            budget.shownSamples +=
                    (long) schema.samplesOf(set.key) * Boolean.compare(next != State.FOLDED, before != State.FOLDED);
        }
    }

    private LabelSet append(LabelSet set, long now) {
        set.sinceNanos = now;
        set.previous = last;
        if (last == null) {
            first = set;
        } else {
            last.next = set;
        }
        last = set;
        return set;
    }

    private void unlink(LabelSet set) {
        if (set.previous == null) {
            first = set.next;
        } else {
            set.previous.next = set.next;
        }
        if (set.next == null) {
            last = set.previous;
        } else {
            set.next.previous = set.previous;
        }
    }
}
