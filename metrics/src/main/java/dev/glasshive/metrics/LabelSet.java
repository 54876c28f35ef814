package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * The entities that are shown under the same labels, and the part of their counts that belongs to those labels' series.
 * Guarded by the ledger lock.
 */
final class LabelSet extends Exemplars {
    enum State {
        /** No series; its events go to the remainder. */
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
    int pins;

    /** When it was announced or, later, when its counters were last seen to have changed. */
    long sinceNanos;

    /** Kept by {@link LabelSetRanking}, from the first use on. */
    double @Nullable [] weights;

    // Its neighbours in the ledger.
    @Nullable
    LabelSet previous;

    @Nullable
    LabelSet next;

    @Nullable
    Scope firstMember;

    /** The heir of its closed members. */
    @Nullable
    Cells departed;

    /**
     * Of all that it has recorded, the part that is not growing now: while it counts, what went to the remainder, and
     * otherwise what went to its own series. Null for nothing.
     */
    private double @Nullable [] settled;

    /** While it counts: what it had recorded that its present series do not show. Null for nothing. */
    private double @Nullable [] base;

    /** What its series last showed. A lone entity that has always counted cannot dip, and does without. */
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
        pins += member.pinned ? 1 : 0;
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
        pins -= member.pinned ? 1 : 0;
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

    /** Adds what it has recorded to the accounts that this belongs to. */
    void apportion(double[] recorded, double[] named, double[] remainder, CellLayout layout) {
        boolean counting = state == State.COUNTING;
        layout.accumulate(counting ? named : remainder, growing(recorded, layout), 1);
        if (settled != null) {
            layout.accumulate(counting ? remainder : named, settled, 1);
        }
    }

    /** Its series go on from what they show, with the events after {@code recorded}. */
    void countFrom(double[] recorded, CellLayout layout) {
        settled = growing(recorded, layout);
        double[] start = recorded.clone();
        if (shown != null) {
            layout.accumulate(start, shown, -1);
        }
        base = start;
    }

    /** While counting: what its series show, given what {@link #read} gave. It may be that very row. */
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

    /** While lingering. */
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

    /** Subtracted within the set, so that one entity's huge sum cannot swallow the digits of the others'. */
    private double[] growing(double[] recorded, CellLayout layout) {
        if (settled == null) {
            return recorded;
        }
        double[] rest = recorded.clone();
        layout.accumulate(rest, settled, -1);
        return rest;
    }
}
