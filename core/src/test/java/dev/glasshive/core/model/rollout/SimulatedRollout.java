package dev.glasshive.core.model.rollout;

import dev.glasshive.core.config.Objective;
import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.observe.Outcome;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;

/** Drives the real judge through one rollout with the default plan, on seeded requests. */
public final class SimulatedRollout {
    private final Random random;
    private final Behaviour old;
    private final Behaviour fresh;

    /** The share of the requests that a fault which hits both sides fails now. */
    private double sharedFault;

    private long callersFailed;

    /** A side's latencies are log-normal. */
    public record Behaviour(double errorShare, double medianSeconds, double sigma) {}

    /** {@code callersFailed} counts the callers that got an error from the new side. */
    public record Result(boolean promoted, long newRequests, long callersFailed) {}

    private SimulatedRollout(Random random, Behaviour old, Behaviour fresh) {
        this.random = random;
        this.old = old;
        this.fresh = fresh;
    }

    /** The old side has up to 2% errors, a median from 2 to 50 ms, and a spread of its own. */
    public static Result run(long seed, UnaryOperator<Behaviour> change, boolean withSharedFaults) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        Behaviour old = new Behaviour(
                random.nextBoolean() ? 0 : 0.02 * random.nextDouble(),
                0.002 * Math.pow(25, random.nextDouble()),
                0.2 + 0.8 * random.nextDouble());
        return new SimulatedRollout(random, old, change.apply(old)).run(withSharedFaults);
    }

    private Result run(boolean withSharedFaults) {
        Rollout rollout = Rollout.serving(new Rollout.Side("m", "1"), Map.of())
                .next(new Rollout.Side("m", "1"), new Rollout.Side("m", "2"), List.of(), "", RolloutPlan.DEFAULTS, 0);
        while (rollout.state().isActive()) {
            boolean shadow = rollout.state() == RolloutState.SHADOW;
            Tally tally = new Tally(shadow, 0, () -> {});
            RolloutJudge.Decision decision = new RolloutJudge.Decision(RolloutJudge.Action.WAIT, "");
            for (long request = 0, answered = 0; decision.action() == RolloutJudge.Action.WAIT; request++) {
                if (withSharedFaults && random.nextInt(500) == 0) {
                    sharedFault = sharedFault == 0 && random.nextInt(4) == 0 ? random.nextDouble() : 0;
                }
                boolean toNew = shadow || Trial.isSelected(request, rollout.percent());
                if (shadow || !toNew) {
                    tally.addOld(answer(old));
                }
                if (toNew) {
                    Tally.Result result = answer(fresh);
                    tally.addNew(result);
                    callersFailed += shadow || result.outcome() == Outcome.OK ? 0 : 1;
                    if (++answered % 10 == 0 || result.outcome() != Outcome.OK) {
                        decision = RolloutJudge.decide(rollout, tally.read(), Objective.NONE);
                    }
                }
            }
            rollout = decision.action() == RolloutJudge.Action.ADVANCE
                    ? rollout.advanced(tally.read())
                    : rollout.rolledBack(tally.read(), decision.reason());
        }
        return new Result(
                rollout.state() == RolloutState.PROMOTED,
                rollout.phases().stream()
                        .mapToLong(phase -> phase.to().requests())
                        .sum(),
                callersFailed);
    }

    private Tally.Result answer(Behaviour side) {
        boolean fails = random.nextDouble() < side.errorShare || random.nextDouble() < sharedFault;
        long nanos = (long) (1e9 * side.medianSeconds * Math.exp(side.sigma * random.nextGaussian()));
        return new Tally.Result(fails ? Outcome.RUNTIME_ERROR : Outcome.OK, "", nanos, true);
    }
}
