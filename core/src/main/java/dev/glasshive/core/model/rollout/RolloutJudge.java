package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.config.RolloutPlan;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * Decides, from the two sides' figures alone, whether a rollout waits, goes on or is rolled back.
 *
 * <p>If the sides are alike, a bad request falls on the new one as often as that has a share of the requests, whatever the
 * cause. So a fault that hits both blames neither. The evidence against that is a likelihood ratio, which for a good version
 * reaches n with a chance of at most 1/n however often it is looked at (Ville's inequality).
 */
final class RolloutJudge {
    private static final double CONVICTING = 1000;

    /** With this much evidence a phase goes on, for up to {@link #LONGEST_EXTENSION} times its requests. */
    private static final double SUSPICIOUS = 5;

    private static final int LONGEST_EXTENSION = 4;

    /** How many times likelier a bad request may be on the new side. The evidence is the mean over these. */
    private static final double[] RISK_RATIOS = {1.5, 3, 10, 100};

    /** Fewer bad requests can come from one pause of a process, and then are no independent evidence. */
    private static final int MIN_EVENTS = 5;

    private static final int MIN_TIMED = 20;

    // The new side is slower if its median is this many times the old one's, and longer by the margin.
    private static final double SLOWDOWN = 1.5;
    private static final double MARGIN_SECONDS = 0.001;

    // Or if this much more of its requests take twice the old one's 90th percentile, and longer by that margin.
    private static final double TAIL_SHARE = 0.1;
    private static final double TAIL_MARGIN_SECONDS = 0.010;

    private final Rollout rollout;
    private final Objective objective;
    private final Phase present;
    private final List<Phase> phases;
    private final String old;

    /** What becomes of a rollout. {@code reason} is empty for {@link Action#ADVANCE}. */
    record Decision(Action action, String reason) {}

    enum Action {
        WAIT,
        ADVANCE,
        PROMOTE,
        ROLL_BACK
    }

    /** A way in which the new side may be worse. {@code fault} continues a sentence that starts with its name. */
    private record Symptom(double evidence, String fault) {}

    private RolloutJudge(Rollout rollout, Phase present, Objective objective) {
        this.rollout = rollout;
        this.objective = objective;
        this.present = present;
        this.phases =
                Stream.concat(rollout.phases().stream(), Stream.of(present)).toList();
        this.old = rollout.titleOf(rollout.from());
    }

    static Decision decide(Rollout rollout, Phase present, Objective objective) {
        return new RolloutJudge(rollout, present, objective).decide();
    }

    static Decision rollBack(Rollout rollout, String fault) {
        return new Decision(
                Action.ROLL_BACK,
                Text.capitalised(rollout.titleOf(rollout.to())) + " " + fault + (fault.endsWith(".") ? "" : "."));
    }

    private Decision decide() {
        // A crash holds up the other models of that worker, so one is enough.
        if (present.to().crashes() > 0 && present.from().crashes() == 0) {
            return rollBack(
                    rollout, "crashes or hangs its worker: " + present.to().lastError());
        }
        RolloutPlan plan = rollout.plan();
        long done = present.to().requests();
        if (plan == null) {
            return new Decision(
                    Action.WAIT, "It is only shadowed, and has had " + Units.count(done, "request") + "." + shedding());
        }
        int needed = present.shadow() ? plan.shadow() : plan.stepRequests();
        Symptom worst = Stream.of(
                        errors(), nonFinite(), slowness(true), slowness(false), disagreement(plan, done >= needed))
                .max(Comparator.comparingDouble(symptom -> Math.min(CONVICTING, symptom.evidence)))
                .orElseThrow();
        if (worst.evidence >= CONVICTING) {
            return rollBack(rollout, worst.fault);
        }
        if (done < needed) {
            return new Decision(
                    Action.WAIT,
                    "Waiting for traffic: " + rollout.titleOf(rollout.to()) + " has had " + Units.count(done) + " of "
                            + Units.count(needed, present.shadow() ? "shadowed request" : "request") + "."
                            + shedding());
        }
        if (worst.evidence >= SUSPICIOUS && done < Math.max(10L * MIN_EVENTS, (long) LONGEST_EXTENSION * needed)) {
            return new Decision(
                    Action.WAIT,
                    "Waiting for more traffic, to see whether it is by chance that " + rollout.titleOf(rollout.to())
                            + " " + worst.fault);
        }
        return new Decision(Action.ADVANCE, "");
    }

    private Symptom errors() {
        SideFigures fresh = total(Phase::to);
        return new Symptom(
                evidence(phases, SideFigures::errors, SideFigures::requests),
                "failed " + counts(SideFigures::errors) + ". The last error: " + fresh.lastError());
    }

    private Symptom nonFinite() {
        return new Symptom(
                evidence(phases, SideFigures::nonFinite, SideFigures::requests),
                "answered with NaN or infinity in " + counts(SideFigures::nonFinite) + ".");
    }

    /** The shadow and the canary measure different things, so each is judged by itself. */
    private Symptom slowness(boolean shadow) {
        List<Phase> alike =
                phases.stream().filter(phase -> phase.shadow() == shadow).toList();
        Phase sum = Phase.sum(phases, shadow);
        if (sum.to().timed() < MIN_TIMED || sum.from().timed() < MIN_TIMED) {
            return new Symptom(0, "");
        }
        String ofWhat = shadow ? " of its runs" : " of its requests";
        if (objective.latency().isPresent()) {
            double limit = objective.latency().get().toNanos() / 1e9;
            return new Symptom(
                    shareAbove(sum.to(), limit) > objective.slowBudget() ? evidenceAbove(alike, limit) : 0,
                    "misses the objective: " + sharesAbove(sum, limit, ofWhat));
        }
        double median = sum.from().quantileSeconds(0.5);
        double limit = Math.max(SLOWDOWN * median, median + MARGIN_SECONDS);
        if (sum.to().quantileSeconds(0.5) > limit) {
            return new Symptom(
                    evidenceAbove(alike, limit),
                    "is slower: the median" + ofWhat + " is "
                            + Units.seconds(sum.to().quantileSeconds(0.5)) + ", against " + Units.seconds(median)
                            + " for " + old + ".");
        }
        double high = sum.from().quantileSeconds(0.9);
        double tail = Math.max(2 * high, high + TAIL_MARGIN_SECONDS);
        return new Symptom(
                shareAbove(sum.to(), tail) >= shareAbove(sum.from(), tail) + TAIL_SHARE
                        ? evidenceAbove(alike, tail)
                        : 0,
                "is slower: " + sharesAbove(sum, tail, ofWhat));
    }

    /** The limit is the user's own, so it needs no further evidence once the shadow has had its requests. */
    private Symptom disagreement(RolloutPlan plan, boolean complete) {
        Double limit = plan.maxDisagreement();
        Agreement answers = present.answers();
        if (limit == null
                || !complete
                || 100.0 * (double) answers.disagreeingRows() <= limit * (double) answers.rows()) {
            return new Symptom(0, "");
        }
        return new Symptom(
                CONVICTING,
                "disagrees with " + old + " on " + Units.count(answers.disagreeingRows()) + " of "
                        + Units.count(answers.rows(), "row") + " (" + Units.percent(answers.disagreement())
                        + "), and max_disagreement is " + Objective.format(limit) + ".");
    }

    private String counts(ToLongFunction<SideFigures> bad) {
        SideFigures fresh = total(Phase::to);
        SideFigures before = total(Phase::from);
        return Units.count(bad.applyAsLong(fresh)) + " of " + Units.count(fresh.requests(), "request") + ", against "
                + Units.count(bad.applyAsLong(before)) + " of " + Units.count(before.requests()) + " for " + old;
    }

    private String sharesAbove(Phase sum, double seconds, String ofWhat) {
        return Units.percent(shareAbove(sum.to(), seconds)) + ofWhat + " took over " + Units.seconds(seconds)
                + ", against " + Units.percent(shareAbove(sum.from(), seconds)) + " for " + old + ".";
    }

    private String shedding() {
        long shed = present.answers().shed();
        return shed == 0
                ? ""
                : " Another " + Units.count(shed)
                        + " could not be copied, because the server or the new side was busy.";
    }

    private SideFigures total(Function<Phase, SideFigures> side) {
        return phases.stream().map(side).reduce(SideFigures.NONE, SideFigures::plus);
    }

    private static double shareAbove(SideFigures side, double seconds) {
        return (double) side.slowerThan(seconds) / (double) side.timed();
    }

    private static double evidenceAbove(List<Phase> phases, double seconds) {
        return evidence(phases, side -> side.slowerThan(seconds), SideFigures::timed);
    }

    /** Each phase has its own split, so a fault during a large step is not held against the new side. */
    private static double evidence(
            List<Phase> phases, ToLongFunction<SideFigures> bad, ToLongFunction<SideFigures> all) {
        double mean = 0;
        for (double ratio : RISK_RATIOS) {
            double logarithm = 0;
            for (Phase phase : phases) {
                double share = (double) all.applyAsLong(phase.to())
                        / (double) Math.max(1, all.applyAsLong(phase.to()) + all.applyAsLong(phase.from()));
                long onNew = bad.applyAsLong(phase.to());
                logarithm += (double) onNew * Math.log(ratio)
                        - (double) (onNew + bad.applyAsLong(phase.from())) * Math.log(ratio * share + 1 - share);
            }
            mean += Math.exp(logarithm) / RISK_RATIOS.length;
        }
        boolean enough = phases.stream().map(Phase::to).mapToLong(bad).sum() >= MIN_EVENTS;
        return enough ? mean : Math.min(mean, SUSPICIOUS);
    }
}
