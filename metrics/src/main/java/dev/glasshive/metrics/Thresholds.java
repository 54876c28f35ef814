package dev.glasshive.metrics;

import java.util.ArrayList;
import java.util.List;

/**
 * The thresholds past which a kind's label sets are named first. The score of {@link LabelSetRanking} is a share of the
 * whole kind's traffic, so it overlooks a small entity that is in trouble. A threshold judges each set by itself alone.
 */
final class Thresholds {
    /** A ratio is passed only by events in two rounds, the earlier of which has decayed to no less than this. */
    private static final double RECURRENCE = 0.3;

    /** A set stays past a ratio until its events have decayed to this, or the ratio to half of the threshold. */
    private static final double FORGOTTEN = 0.1;

    /** A set stays past a level for this many rounds, so that a level which dips now and then costs it no name. */
    private static final int LEVEL_ROUNDS = 4;

    // Each ratio's place in a set's state. A cumulative value is followed by its decayed rises.
    private static final int PART = 0;
    private static final int WHOLE = 2;
    private static final int PASSED = 4;
    private static final int WIDTH = 5;

    /** {@code part} is more than {@code factor} times {@code whole}, and at least {@code least}, over the window. */
    record Ratio(Signal part, double factor, Signal whole, int least, long windowNanos) {}

    /** A gauge that is watched reads more than {@code limit}. */
    record Level(Gauge gauge, double limit) {}

    final List<Ratio> ratios = new ArrayList<>();
    final List<Level> levels = new ArrayList<>();

    /** Call this outside the ledger lock, since a gauge's source may take a lock of its owner. */
    boolean isPastALevel(Scope scope) {
        for (Level level : levels) {
            if (level.gauge().watchedIn(scope) > level.limit()) {
                return true;
            }
        }
        return false;
    }

    static void notePastALevel(LabelSet set) {
        set.levelRounds = LEVEL_ROUNDS;
    }

    /**
     * Takes in one round, under the ledger lock. Returns by how many events the set is past its thresholds, which is at
     * least 1 if it is past any, and otherwise 0.
     */
    double excess(LabelSet set, double[] recorded, long elapsedNanos) {
        double excess = set.levelRounds > 0 ? 1 : 0;
        set.levelRounds = Math.max(0, set.levelRounds - 1);
        if (set.ratios == null && hasAnyPart(recorded)) {
            // Most sets never get here, and so need no state. This round's rises are not known, so
            // the ratio starts from one event, and from a whole that puts it just at its threshold.
            set.ratios = new double[WIDTH * ratios.size()];
            for (int i = 0; i < ratios.size(); i++) {
                set.ratios[WIDTH * i + PART] = Math.max(0, ratios.get(i).part().events(recorded) - 1);
                set.ratios[WIDTH * i + WHOLE] = Math.max(
                        0,
                        ratios.get(i).whole().events(recorded)
                                - 1 / ratios.get(i).factor());
            }
        }
        for (int i = 0; set.ratios != null && i < ratios.size(); i++) {
            excess += excess(ratios.get(i), set.ratios, WIDTH * i, recorded, elapsedNanos);
        }
        return excess;
    }

    private boolean hasAnyPart(double[] recorded) {
        for (Ratio ratio : ratios) {
            if (ratio.part().events(recorded) > 0) {
                return true;
            }
        }
        return false;
    }

    private static double excess(Ratio ratio, double[] state, int at, double[] recorded, long elapsedNanos) {
        double decay = Math.exp(-(double) elapsedNanos / (double) ratio.windowNanos());
        double rise = LabelSetRanking.advance(state, at + PART, ratio.part().events(recorded), decay);
        LabelSetRanking.advance(state, at + WHOLE, ratio.whole().events(recorded), decay);
        double part = state[at + PART + 1];
        double allowed = ratio.factor() * state[at + WHOLE + 1];
        // One burst is over before a name could show it, so it earns none.
        boolean passes = rise > 0 && part - rise >= RECURRENCE && part >= ratio.least() && part > allowed;
        boolean stays = state[at + PASSED] > 0 && part > FORGOTTEN * ratio.least() && part > allowed / 2;
        state[at + PASSED] = passes || stays ? 1 : 0;
        return passes || stays ? Math.max(1, part - allowed) : 0;
    }
}
