package dev.glasshive.benchmarks;

import dev.glasshive.core.model.rollout.SimulatedRollout;
import dev.glasshive.core.model.rollout.SimulatedRollout.Behaviour;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Counts the judge's decisions over seeded rollouts of good and bad versions. */
public final class SimulatedRollouts {
    private static final int ROLLOUTS = 1000;

    private SimulatedRollouts() {}

    public static void main(String[] arguments) {
        System.out.println(
                "| The new version | Rolled back | Its requests, median | Its errors that reached callers, median |\n|---|---|---|---|");
        print("is as good", same -> same, false);
        print("is as good, and faults hit both sides", same -> same, true);
        print("adds 5% errors", old -> new Behaviour(old.errorShare() + 0.05, old.medianSeconds(), old.sigma()), false);
        print(
                "adds 5% errors, and faults hit both sides",
                old -> new Behaviour(old.errorShare() + 0.05, old.medianSeconds(), old.sigma()), true);
        print(
                "doubles the latency",
                old -> new Behaviour(old.errorShare(), 2 * old.medianSeconds(), old.sigma()),
                false);
        print("always fails", old -> new Behaviour(1, old.medianSeconds(), old.sigma()), false);
    }

    private static void print(String title, UnaryOperator<Behaviour> change, boolean withSharedFaults) {
        List<SimulatedRollout.Result> results = LongStream.range(0, ROLLOUTS)
                .mapToObj(seed -> SimulatedRollout.run(seed, change, withSharedFaults))
                .toList();
        long[] requests = results.stream()
                .mapToLong(SimulatedRollout.Result::newRequests)
                .sorted()
                .toArray();
        long[] failed = results.stream()
                .mapToLong(SimulatedRollout.Result::callersFailed)
                .sorted()
                .toArray();
        System.out.printf(
                Locale.ROOT,
                "| %s | %d of %d | %d | %d, and %d at most |%n",
                title,
                results.stream().filter(result -> !result.promoted()).count(),
                ROLLOUTS,
                requests[ROLLOUTS / 2],
                failed[ROLLOUTS / 2],
                failed[ROLLOUTS - 1]);
    }
}
