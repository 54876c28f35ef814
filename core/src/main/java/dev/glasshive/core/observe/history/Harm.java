package dev.glasshive.core.observe.history;

import dev.glasshive.core.config.Objective;

/**
 * The requests of one window that came to harm.
 *
 * @param slow with a latency objective, the requests that took longer. Without one, those that waited for a reload, or
 *     that took much longer than the model used to
 * @param expiredLate the failed requests that passed their deadline and the latency objective too
 */
public record Harm(Objective objective, long requests, long failed, long nonFinite, long slow, long expiredLate) {
    /** With fewer slow requests than this, an outlier would look like a pattern. */
    public static final int MIN_SLOW = 3;

    /** Without an objective, this share of the requests must be slow for the model to count as slow. */
    private static final double SLOW_SHARE = 0.02;

    /** {@code unusualNanos} is the latency past which the model is slower than it used to be, or 0 if none is known. */
    public static Harm of(WindowStats stats, Objective objective, long unusualNanos) {
        long slow = objective.latency().isPresent()
                ? stats.count(ModelOccurrence.OVER_OBJECTIVE)
                : Math.max(
                        Math.max(stats.count(ModelOccurrence.RELOAD_WAIT), stats.count(ModelOccurrence.UNUSUALLY_SLOW)),
                        unusualNanos == 0 ? 0 : stats.slowerThan(unusualNanos));
        return new Harm(
                objective,
                stats.requests(),
                stats.errors(),
                stats.count(ModelOccurrence.NON_FINITE),
                slow,
                stats.count(ModelOccurrence.EXPIRED_OVER_OBJECTIVE));
    }

    /** Whether so many are 0.1% of the requests. Only one or two must be 1%. */
    public static boolean isNotable(long count, long requests) {
        return count > 0 && (double) count >= (count < 3 ? 0.01 : 0.001) * (double) requests;
    }

    public long affected() {
        return Math.min(requests, failed + nonFinite + slow);
    }

    public boolean failsTooOften() {
        return objective
                .errorBudget()
                .map(budget -> exceeds(failed, budget))
                .orElseGet(() -> isNotable(failed, requests));
    }

    public boolean isSlowTooOften() {
        return slow >= MIN_SLOW && exceeds(slow, objective.latency().isPresent() ? objective.slowBudget() : SLOW_SHARE);
    }

    public boolean missesLatencyObjective() {
        return objective.latency().isPresent()
                && slow + expiredLate >= MIN_SLOW
                && exceeds(slow + expiredLate, objective.slowBudget());
    }

    /** The affected requests, without the kinds of harm that are rare enough to be accepted. */
    public long impact() {
        return Math.min(
                requests,
                (failsTooOften() ? failed : 0)
                        + (isNotable(nonFinite, requests) ? nonFinite : 0)
                        + (isSlowTooOften() ? slow : 0));
    }

    /** The margin keeps a count that is exactly the budget within it, whatever the rounding. */
    private boolean exceeds(long count, double budget) {
        return (double) count > budget * (double) requests + 1e-6;
    }
}
