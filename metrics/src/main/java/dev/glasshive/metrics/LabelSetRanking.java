package dev.glasshive.metrics;

import java.util.List;

/**
 * Scores one kind's label sets in one {@link NamingRound}. A set's score is the sum of its shares of the signals, so
 * that the busy, the slow and the failing all earn names.
 *
 * <p>A named set is an incumbent, and an unnamed one is a challenger. Counts are noisy, and among 100,000 sets some
 * always have a lucky interval. So each rate is a range: a challenger is scored at the low end of its range, and an
 * incumbent at the high end. The range comes from a decayed count, confined to what the last interval makes plausible.
 * Steady traffic then changes no names, and a real change shows at once.
 */
final class LabelSetRanking {
    /** The time constant of the decayed counts, in scrape intervals. */
    private static final double DECAY_INTERVALS = 15;

    /** A challenger takes an incumbent's place only if its score is this many times as high. */
    private static final double HYSTERESIS = 1.5;

    // Each signal's place in a set's weights. The last two exist for a signal with a sum alone.
    private static final int EVENTS_SEEN = 0;
    private static final int EVENTS_DECAYED = 1;
    private static final int SUM_SEEN = 2;
    private static final int SUM_DECAYED = 3;

    private final List<Signal> signals;
    private final double intervals;
    private final double decay;
    private final int weightCount;
    private final double[] totalEvents;
    private final double[] totalAmount;

    /** {@code intervals} have passed since the last decision. */
    LabelSetRanking(List<Signal> signals, double intervals) {
        this.signals = signals;
        this.intervals = intervals;
        this.decay = Math.exp(-intervals / DECAY_INTERVALS);
        this.weightCount =
                signals.stream().mapToInt(LabelSetRanking::weightCount).sum();
        this.totalEvents = new double[signals.size()];
        this.totalAmount = new double[signals.size()];
    }

    /** Updates a set's weights. For each signal, the result has the low, likely and high amount in one interval. */
    double[] weigh(LabelSet set, double[] recorded) {
        if (set.weights == null) {
            set.weights = new double[weightCount];
        }
        double[] weights = set.weights;
        double[] amounts = new double[3 * signals.size()];
        for (int i = 0, at = 0; i < signals.size(); at += weightCount(signals.get(i++))) {
            Signal signal = signals.get(i);
            double recent = advance(weights, at + EVENTS_SEEN, signal.events(recorded), decay);
            double decayed = weights[at + EVENTS_DECAYED];
            double perEvent = 1;
            if (signal.sumCell() != Signal.NO_SUM) {
                advance(weights, at + SUM_SEEN, recorded[signal.sumCell()], decay);
                double mean = weights[at + SUM_DECAYED] / decayed;
                perEvent = Double.isFinite(mean) ? Math.abs(mean) : 0;
            }
            double least = Math.max(0, recent - 3 * Math.sqrt(recent)) / intervals;
            double most = (recent + 2 * Math.sqrt(recent) + 4) / intervals;
            for (int side = -1; side <= 1; side++) {
                double rate = (decayed + side * 2 * Math.sqrt(decayed)) / DECAY_INTERVALS;
                amounts[3 * i + 1 + side] = perEvent * Math.max(least, Math.min(most, rate));
            }
            totalEvents[i] += perEvent == 0 ? 0 : amounts[3 * i + 1] / perEvent;
            totalAmount[i] += amounts[3 * i + 1];
        }
        return amounts;
    }

    /** The score of an unnamed set, from the low end of its ranges. Call this once every set has been weighed. */
    double challengerScore(double[] amounts) {
        return score(amounts, 0);
    }

    double likely(double[] amounts) {
        return score(amounts, 1);
    }

    /** The score of a named set, from the high end of its ranges. */
    double incumbentScore(double[] amounts) {
        return HYSTERESIS * score(amounts, 2);
    }

    private double score(double[] amounts, int side) {
        double score = 0;
        for (int i = 0; i < signals.size(); i++) {
            // The last factor discounts a rare signal, or one failure last week would still earn that signal's whole
            // share.
            score += totalAmount[i] > 0 ? amounts[3 * i + side] / totalAmount[i] * Math.min(1, totalEvents[i]) : 0;
        }
        return score;
    }

    /** Takes a cumulative value into a pair of weights, and returns by how much it has risen. */
    static double advance(double[] weights, int seen, double cumulative, double decay) {
        double rise = Math.max(0, cumulative - weights[seen]);
        weights[seen] = cumulative;
        weights[seen + 1] = decay * weights[seen + 1] + rise;
        return rise;
    }

    private static int weightCount(Signal signal) {
        return 1 + (signal.sumCell() == Signal.NO_SUM ? EVENTS_DECAYED : SUM_DECAYED);
    }
}
