package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.core.observe.history.ModelStats.Span;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * A stretch of time in which a model got several times its earlier rate of requests.
 *
 * @param before the minutes before the step
 * @param opening the first {@link #MIN_SECONDS} of the step, or a little more
 * @param rateBefore requests a second; 0 if the model had not been called for an hour, or since the server's start
 */
public record TrafficStep(
        int firstSecond, int seconds, WindowStats before, WindowStats opening, WindowStats after, double rateBefore) {
    private static final double MIN_FACTOR = 3;
    private static final int MIN_REQUESTS = 30;

    /** A shorter stretch, before the step or after it, shows no rate. */
    private static final int MIN_SECONDS = 3;

    private static final int BASELINE_SECONDS = 300;

    /** Traffic that begins sooner after the server's start is the usual traffic. */
    private static final int START_SECONDS = 60;

    /** The least logarithm of the likelihood ratio against an unchanged Poisson rate. */
    private static final double MIN_EVIDENCE = 20;

    /** Finds the clearest step that lasted until {@code from} or longer. The spans are oldest first. */
    public static Optional<TrafficStep> find(List<Span> spans, int from) {
        // Every new model's traffic rises from none, and that must not hide a later step.
        return find(spans, from, false).or(() -> find(spans, from, true));
    }

    private static Optional<TrafficStep> find(List<Span> spans, int from, boolean fromNone) {
        long[] requests =
                spans.stream().mapToLong(span -> span.stats().requests()).toArray();
        Optional<TrafficStep> best = Optional.empty();
        double most = MIN_EVIDENCE;
        for (int first = 0; first < spans.size(); first++) {
            int start = spans.get(first).firstSecond();
            int oldest = first;
            long earlier = 0;
            while (oldest > 0 && (earlier == 0 || spans.get(oldest - 1).lastSecond() >= start - BASELINE_SECONDS)) {
                earlier += requests[--oldest];
            }
            int baseline = earlier == 0
                    ? Math.min(start, BASELINE_SECONDS)
                    : start - spans.get(oldest).firstSecond();
            if (fromNone != (earlier == 0) || baseline < (fromNone ? START_SECONDS : MIN_SECONDS)) {
                continue;
            }
            double rate = (double) Math.max(1, earlier) / baseline;
            long count = 0;
            int clearest = -1;
            for (int last = first; last < spans.size(); last++) {
                count += requests[last];
                int seconds = spans.get(last).lastSecond() - start + 1;
                double evidence = evidence(count, rate * seconds, earlier);
                if (seconds >= MIN_SECONDS && spans.get(last).lastSecond() >= from && evidence > most) {
                    most = evidence;
                    clearest = last;
                }
            }
            if (clearest >= 0) {
                best = Optional.of(new TrafficStep(
                        start,
                        spans.get(clearest).lastSecond() - start + 1,
                        sum(spans.subList(oldest, first)),
                        sum(spans.subList(first, clearest + 1).stream()
                                .filter(span -> span.firstSecond() < start + MIN_SECONDS)
                                .toList()),
                        sum(spans.subList(first, clearest + 1)),
                        earlier == 0 ? 0 : rate));
            }
        }
        return best;
    }

    public double rateAfter() {
        return (double) after.requests() / seconds;
    }

    /** The number of compute slots that the model kept busy. */
    public double slotsUsed() {
        return after.slotSeconds() / seconds;
    }

    /** Whether the model was fine at first with traffic that rose from none. A later fault then has another cause. */
    boolean beganHarmlessly(double heavyRate) {
        return rateBefore == 0
                && opening.errors() == 0
                && opening.slotSeconds() < 0.25 * MIN_SECONDS
                && (double) opening.requests() < heavyRate * MIN_SECONDS;
    }

    /** Whether a request takes about as much compute as before, so that only their number has changed. */
    public boolean costsTheSame() {
        WindowStats usual = rateBefore == 0 ? opening : before;
        double earlier = usual.slotSeconds() / (double) Math.max(1, usual.requests());
        return earlier == 0 || after.slotSeconds() / (double) after.requests() <= Math.max(3 * earlier, 0.001);
    }

    public Cause toCause(double weight, Instant since, String consequence) {
        String rose = rateBefore == 0
                ? "Its traffic rose from none to " + format(rateAfter()) + " requests a second."
                : "Its traffic rose " + Units.count(Math.round(rateAfter() / rateBefore)) + " times.";
        return new Cause(
                Cause.Kind.TRAFFIC_SURGE,
                weight,
                rose,
                "From " + since.truncatedTo(ChronoUnit.SECONDS) + " it got " + format(rateAfter())
                        + " requests a second, after " + format(rateBefore) + " before. " + consequence,
                "Ask its callers what has changed. To protect the other models, set max_rate or max_concurrency in its"
                        + " model.yaml, or a max_rate for the caller in --callers.");
    }

    /** The rate before is itself an estimate, so the evidence is that of a two-sample test. */
    private static double evidence(long count, double expected, long earlier) {
        if (count < MIN_REQUESTS || (double) count < MIN_FACTOR * expected) {
            return 0;
        }
        double before = (double) Math.max(1, earlier);
        double pooled = (before + (double) count) / (before + expected);
        return (double) count * Math.log((double) count / (expected * pooled)) - before * Math.log(pooled);
    }

    private static WindowStats sum(List<Span> spans) {
        WindowStats sum = new WindowStats();
        spans.forEach(span -> sum.add(span.stats()));
        return sum;
    }

    private static String format(double rate) {
        return String.format(Locale.ROOT, rate >= 10 || rate == 0 ? "%,.0f" : rate >= 0.1 ? "%.1f" : "%.3f", rate);
    }
}
