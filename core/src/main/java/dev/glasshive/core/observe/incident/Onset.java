package dev.glasshive.core.observe.incident;

import dev.glasshive.core.config.Objective;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats.Span;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The point in one model's history from which too many of its requests have come to harm. It is found by a generalised
 * likelihood ratio test: each span is tried as the first bad one, and the likeliest must pass a threshold that chance
 * seldom reaches, even among 10,000 models.
 *
 * @param limitNanos the latency past which a request is too slow for the model's own past; 0 for other symptoms
 * @param usualShare the share of harmed requests that would be no incident
 * @param lasting whether the harm has outlasted what a single pause of the machine could do
 */
record Onset(int second, long affected, long limitNanos, double usualShare, boolean lasting) {
    static final int MIN_AFFECTED = 20;

    // The least logarithms of the likelihood ratio. An objective needs less, since its budget is stated, not estimated.
    private static final double MIN_EVIDENCE = 12;
    private static final double MIN_EVIDENCE_WITH_OBJECTIVE = 6;

    /** Without an objective, the share of harmed requests must be this many times the usual one. */
    private static final double MIN_FACTOR = 3;

    private static final int MIN_BASELINE = 10;
    private static final int LASTING_SPANS = 3;
    private static final int LASTING_SECONDS = 4;
    private static final int RECENT_SECONDS = 10;

    // A request is slow if it takes twice the earlier 90th percentile, and this much more than the earlier median.
    private static final double MARGIN_SECONDS = 0.010;
    private static final double MARGIN_AT_RELEASE_SECONDS = 0.003;

    // A few slow requests are an incident only if they take ten times the earlier median, and at least this long.
    private static final double TAIL_SECONDS = 0.1;

    /**
     * One model's last hour.
     *
     * @param spans oldest first, without those of earlier incidents
     * @param notBefore the end of the last incident
     * @param releaseSecond when a new version was first called
     */
    record History(List<Span> spans, Objective objective, int notBefore, OptionalInt releaseSecond, int now) {}

    /** A test of the requests from one span on. {@code limitNanos} is as in the onset. */
    private record Hypothesis(
            ToLongFunction<WindowStats> harmed,
            long limitNanos,
            double usualShare,
            double minShare,
            double minEvidence) {}

    /** Chooses the test for the requests from {@code first} on, given all the requests before it. */
    private interface Symptom {
        @Nullable
        Hypothesis after(WindowStats before, Span first);
    }

    /** Returns the onset of the gravest symptom. One that is not yet lasting is returned only if there is no other. */
    static Optional<Onset> find(History history) {
        Objective objective = history.objective;
        Optional<Onset> failures = likeliest(history, (before, first) -> failures(objective, before), false)
                .or(() -> likeliest(
                        history,
                        (before, first) -> againstPast(stats -> stats.count(ModelOccurrence.NON_FINITE), before),
                        false));
        if (failures.isPresent()) {
            return failures;
        }
        if (objective.latency().isPresent()) {
            Hypothesis late =
                    againstBudget(stats -> stats.count(ModelOccurrence.OVER_OBJECTIVE), objective.slowBudget());
            return likeliest(history, (before, first) -> late, true);
        }
        Optional<Onset> slower = likeliest(history, (before, first) -> slower(before, isRelease(history, first)), true);
        return slower.filter(Onset::lasting)
                .or(() -> likeliest(history, (before, first) -> slowerThanMedian(before), true)
                        .filter(Onset::lasting))
                .or(() -> likeliest(history, (before, first) -> slowTail(before), true))
                .or(() -> slower);
    }

    /** Returns the latency under which no request of a model with this past can be part of an incident. */
    static long harmlessNanos(History history) {
        WindowStats all = new WindowStats();
        history.spans.forEach(span -> all.add(span.stats()));
        boolean released = history.releaseSecond.orElse(Integer.MIN_VALUE) > history.now - 60;
        // The lower quartile and half of the margin, since these figures may already hold the first slow requests.
        return released
                ? 0
                : (long) (1e9
                        * Math.max(
                                2 * all.warmQuantileSeconds(0.25), all.warmQuantileSeconds(0.25) + MARGIN_SECONDS / 2));
    }

    private static Hypothesis failures(Objective objective, WindowStats before) {
        return objective
                .errorBudget()
                .map(budget -> againstBudget(WindowStats::errors, budget))
                .orElseGet(() -> againstPast(WindowStats::errors, before));
    }

    private static Hypothesis againstBudget(ToLongFunction<WindowStats> harmed, double budget) {
        return new Hypothesis(harmed, 0, budget, budget, MIN_EVIDENCE_WITH_OBJECTIVE);
    }

    /** More than 1% never counts as usual, so that a model that has always failed is an incident too. */
    private static Hypothesis againstPast(ToLongFunction<WindowStats> harmed, WindowStats before) {
        double usual =
                Math.max(0.001, Math.min(0.01, (harmed.applyAsLong(before) + 3.0) / (before.requests() + 300.0)));
        return new Hypothesis(harmed, 0, usual, MIN_FACTOR * usual, MIN_EVIDENCE);
    }

    private static @Nullable Hypothesis slower(WindowStats before, boolean atRelease) {
        double margin = atRelease ? MARGIN_AT_RELEASE_SECONDS : MARGIN_SECONDS;
        return slowerThan(
                Math.max(2 * before.warmQuantileSeconds(0.9), before.warmQuantileSeconds(0.5) + margin), before, 0.25);
    }

    /** A past with a few bad seconds has a 90th percentile so high that it would hide a model that is now always slow. */
    private static @Nullable Hypothesis slowerThanMedian(WindowStats before) {
        double median = before.warmQuantileSeconds(0.5);
        return slowerThan(Math.max(4 * median, median + MARGIN_SECONDS), before, 0.8);
    }

    private static @Nullable Hypothesis slowTail(WindowStats before) {
        return slowerThan(Math.max(10 * before.warmQuantileSeconds(0.5), TAIL_SECONDS), before, 0.02);
    }

    private static @Nullable Hypothesis slowerThan(double seconds, WindowStats before, double minShare) {
        if (before.warmRequests() < MIN_BASELINE) {
            return null;
        }
        long limit = (long) (seconds * 1e9);
        double usual = Math.max(minShare / 5, (before.slowerThan(limit) + 1.0) / (before.warmRequests() + 20.0));
        return new Hypothesis(
                stats -> stats.slowerThan(limit), limit, usual, Math.max(minShare, MIN_FACTOR * usual), MIN_EVIDENCE);
    }

    private static boolean isRelease(History history, Span span) {
        return history.releaseSecond.stream()
                .anyMatch(second -> span.lastSecond() >= second && span.firstSecond() <= second + 1);
    }

    private static Optional<Onset> likeliest(History history, Symptom symptom, boolean mustLast) {
        List<Span> spans = history.spans;
        List<@Nullable Hypothesis> hypotheses = new ArrayList<>();
        WindowStats sum = new WindowStats();
        for (Span span : spans) {
            hypotheses.add(span.firstSecond() < history.notBefore ? null : symptom.after(sum, span));
            sum.add(span.stats());
        }
        sum.clear();
        Optional<Onset> best = Optional.empty();
        double most = 0;
        for (int first = spans.size() - 1; first >= 0; first--) {
            sum.add(spans.get(first).stats());
            Hypothesis test = hypotheses.get(first);
            if (test == null || sum.requests() < MIN_AFFECTED) {
                continue;
            }
            long harmed = test.harmed.applyAsLong(sum);
            double share = (double) harmed / (double) sum.requests();
            double evidence = harmed < MIN_AFFECTED || share < test.minShare
                    ? 0
                    : logLikelihoodRatio(harmed, sum.requests(), test.usualShare);
            if (evidence >= test.minEvidence
                    && evidence > most
                    && goesOn(spans.subList(first, spans.size()), test, harmed, history.now)) {
                most = evidence;
                boolean lasting = !mustLast || lasts(spans.subList(first, spans.size()), test, share, history.now);
                best = Optional.of(
                        new Onset(spans.get(first).firstSecond(), harmed, test.limitNanos, test.usualShare, lasting));
            }
        }
        return best;
    }

    /** Harm that was too short to be listed in its time must not be listed later, as if it still went on. */
    private static boolean goesOn(List<Span> spans, Hypothesis test, long harmed, int now) {
        int age = now - spans.get(0).firstSecond();
        long inLaterHalf = spans.stream()
                .filter(span -> span.lastSecond() >= now - age / 2)
                .mapToLong(span -> test.harmed.applyAsLong(span.stats()))
                .sum();
        return age <= RECENT_SECONDS || inLaterHalf >= harmed / 4;
    }

    /** Slowness lasts if it shows in several spans, or if hardly a request has been quick since it began. */
    private static boolean lasts(List<Span> spans, Hypothesis test, double share, int now) {
        long harmedSpans = spans.stream()
                .map(Span::stats)
                .filter(stats -> stats.requests() > 0
                        && (double) test.harmed.applyAsLong(stats) >= share / 2 * (double) stats.requests())
                .count();
        return harmedSpans >= LASTING_SPANS
                || (share >= 0.8 && now - spans.get(0).firstSecond() >= LASTING_SECONDS);
    }

    private static double logLikelihoodRatio(long harmed, long requests, double usualShare) {
        double share = (double) harmed / (double) requests;
        double ofHarmed = (double) harmed * Math.log(share / usualShare);
        return harmed >= requests
                ? ofHarmed
                : ofHarmed + (double) (requests - harmed) * Math.log((1 - share) / (1 - usualShare));
    }
}
