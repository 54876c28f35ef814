package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * The entities that are shown under the same labels, and the part of their counts that belongs to those labels' series.
 * Guarded by the ledger lock.
 */
final class LabelSet extends Exemplars {
    enum State {
        /** The set has no series, and its events go to the remainder. */
        FOLDED,
        /** Its series show 0, so that every scraper has a starting point; its events still go to the remainder. */
        ANNOUNCED,
        COUNTING,
        /** Its counters are frozen, so that every scraper gets their last values; its events go to the remainder. */
        LINGERING;

        boolean isNamed() {
            return this == ANNOUNCED || this == COUNTING;
        }
    }

    final Object key;
    volatile State state = State.FOLDED;
    int members;
    int alwaysNamedMembers;

    /** When it was announced or, later, when its counters were last seen to have changed. */
    long sinceNanos;

    /** The decayed counts that {@link LabelSetRanking} keeps; null until the set is first ranked. */
    double @Nullable [] weights;

    /** The state that {@link Thresholds} keeps for its ratios; null until the set has had an event that counts against one. */
    double @Nullable [] ratios;

    /** The number of rounds for which it still counts as past a level of {@link Thresholds}. */
    int levelRounds;

    // Its neighbours in the ledger.
    @Nullable
    LabelSet previous;

    @Nullable
    LabelSet next;

    @Nullable
    Scope firstMember;

    /** Holds the counts of the set's closed members, and takes any that are recorded in them later. */
    @Nullable
    Cells departed;

    /**
     * The part of the set's counts that is not growing. While the set is counting, that is what went to the remainder;
     * otherwise it is what went to its own series. Null stands for zeros.
     */
    private double @Nullable [] settled;

    /** While the set is counting: the earlier counts that its present series do not show. Null stands for zeros. */
    private double @Nullable [] base;

    /**
     * What the series last showed, so that rounding cannot lower them. A lone entity that has always counted needs
     * none.
     */
    private double @Nullable [] shown;

    private int fingerprint;

    LabelSet(Object key) {
        this.key = key;
    }

    void add(Scope member) {
        member.next = firstMember;
        if (firstMember != null) {
            firstMember.previous = member;
        }
        firstMember = member;
        member.labelSet = this;
        members++;
        alwaysNamedMembers += member.alwaysNamed ? 1 : 0;
    }

    void remove(Scope member) {
        if (member.previous == null) {
            firstMember = member.next;
        } else {
            member.previous.next = member.next;
        }
        if (member.next != null) {
            member.next.previous = member.previous;
        }
        member.previous = null;
        member.next = null;
        member.labelSet = null;
        members--;
        alwaysNamedMembers -= member.alwaysNamed ? 1 : 0;
    }

    boolean isUntouched() {
        for (Scope member = firstMember; member != null; member = member.next) {
            if (!member.isUntouched()) {
                return false;
            }
        }
        return departed == null || departed.isUntouched();
    }

    /** As {@link Cells#mergeInto}, for all that its members, open and closed, have ever recorded. */
    void mergeInto(double[] values, int first, int count) {
        if (departed != null) {
            departed.mergeInto(values, first, count);
        }
        for (Scope member = firstMember; member != null; member = member.next) {
            member.mergeInto(values, first, count);
        }
    }

    double[] read(CellLayout layout) {
        double[] row = layout.newRow();
        mergeInto(row, 0, row.length);
        return row;
    }

    /** Whether all that it has recorded belongs to the remainder. */
    boolean wasAlwaysFolded() {
        return state == State.FOLDED && settled == null;
    }

    /** Splits the set's counts between its own series ({@code named}) and the remainder. */
    void apportion(double[] recorded, double[] named, double[] remainder, CellLayout layout) {
        boolean counting = state == State.COUNTING;
        layout.accumulate(counting ? named : remainder, growing(recorded, layout), 1);
        if (settled != null) {
            layout.accumulate(counting ? remainder : named, settled, 1);
        }
    }

    /** Continues the set's series from what they show, with the events that come after {@code recorded}. */
    void countFrom(double[] recorded, CellLayout layout) {
        settled = growing(recorded, layout);
        double[] start = recorded.clone();
        if (shown != null) {
            layout.accumulate(start, shown, -1);
        }
        base = start;
    }

    /** What the series of a counting set show, given the row from {@link #read}. The result may be that same row. */
    double[] show(double[] recorded, CellLayout layout) {
        if (base == null && departed == null && members == 1) {
            return recorded;
        }
        double[] row = recorded.clone();
        if (base != null) {
            layout.accumulate(row, base, -1);
        }
        if (shown == null) {
            shown = layout.newRow();
        }
        layout.holdAbove(row, shown, recorded);
        return row;
    }

    void freeze(double[] recorded, CellLayout layout) {
        settled = growing(recorded, layout);
        shown = show(recorded.clone(), layout);
        base = null;
    }

    /** What the series of a lingering set show. */
    double[] frozen() {
        return requireNonNull(shown).clone();
    }

    void forgetSeries() {
        base = null;
        shown = null;
        clearExemplars();
    }

    void noteActivity(double[] recorded, CellLayout layout, long now) {
        int present = layout.fingerprint(recorded, false);
        if (present != fingerprint) {
            fingerprint = present;
            sinceNanos = now;
        }
    }

    /** This subtracts within the set, so that one entity's huge sum cannot round away the digits of the others'. */
    private double[] growing(double[] recorded, CellLayout layout) {
        if (settled == null) {
            return recorded;
        }
        double[] rest = recorded.clone();
        layout.accumulate(rest, settled, -1);
        return rest;
    }
}
