package dev.glasshive.core.model.rollout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.Json;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.model.rollout.SimulatedRollout.Behaviour;
import dev.glasshive.core.observe.Outcome;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RolloutJudgeTest {
    private static final Rollout CANARY = Rollout.serving(new Rollout.Side("m", "1"), Map.of())
            .next(
                    new Rollout.Side("m", "1"),
                    new Rollout.Side("m", "2"),
                    List.of(),
                    "digest",
                    new RolloutPlan(0, List.of(50), 100, null),
                    7);

    @Test
    void goodVersionsArePromotedThoughFaultsHitBothSides() {
        assertThat(simulate(same -> same, true)).allMatch(SimulatedRollout.Result::promoted);
    }

    @Test
    void moreErrorsAndTwiceTheLatencyAreStopped() {
        assertThat(simulate(old -> new Behaviour(old.errorShare() + 0.05, old.medianSeconds(), old.sigma()), false))
                .noneMatch(SimulatedRollout.Result::promoted);
        assertThat(simulate(old -> new Behaviour(old.errorShare(), 2 * old.medianSeconds(), old.sigma()), false))
                .noneMatch(SimulatedRollout.Result::promoted);
    }

    @Test
    void aVersionThatAlwaysFailsReachesNoCaller() {
        assertThat(simulate(old -> new Behaviour(1, old.medianSeconds(), old.sigma()), false))
                .allMatch(result -> result.callersFailed() == 0);
    }

    @ParameterizedTest
    @CsvSource({"10, 40, 50, ADVANCE", "10, 60, 50, ROLL_BACK", "60, 70, 50, ADVANCE", "10, 40, 0, ROLL_BACK"})
    void latencyIsJudgedByTheObjectiveIfThereIsOne(
            long oldMillis, long newMillis, long limitMillis, RolloutJudge.Action expected) {
        Objective objective = new Objective(
                Optional.of(Duration.ofMillis(limitMillis)).filter(limit -> !limit.isZero()), 99, Optional.empty());

        assertThat(RolloutJudge.decide(CANARY, steady(oldMillis, newMillis), objective)
                        .action())
                .isEqualTo(expected);
    }

    /** Stored rollouts must stay readable, so this text never changes. */
    @Test
    void theStoredFormIsReadBack() throws IOException {
        String side = "{'requests':100,'errors':0,'non_finite':0,'crashes':0,'latencies':{'%d':100},'last_error':''}";
        String stored =
                ("{'of_vmodel':false,'from':{'model':'m','version':'1'},'to':{'model':'m','version':'2'},'attempt':'digest',"
                                + "'plan':{'shadow':0,'steps':[50],'step_requests':100},'shadow_percent':100,'state':'ROLLED_BACK','step':0,"
                                + "'reason':'why','since_millis':7,'phases':[{'shadow':false,'from':"
                                + side.formatted(74) + ",'to':" + side.formatted(90)
                                + ",'answers':{'requests':0,'rows':0,'disagreeing_rows':0,'values':0,'difference_sum':0.0,'max_difference':0.0,"
                                + "'ids':[],'shed':0}}],'barred':{'2':'digest'}}")
                        .replace('\'', '"');
        Rollout rollout = CANARY.rolledBack(steady(10, 40), "why");

        assertThat(Json.text(rollout)).isEqualTo(stored);
        assertThat(Json.read(stored, Rollout.class)).isEqualTo(rollout);
    }

    private static Phase steady(long oldMillis, long newMillis) {
        Tally tally = new Tally(false, 0, () -> {});
        for (int i = 0; i < 100; i++) {
            tally.addOld(new Tally.Result(Outcome.OK, "", oldMillis * 1_000_000, true));
            tally.addNew(new Tally.Result(Outcome.OK, "", newMillis * 1_000_000, true));
        }
        return tally.read();
    }

    private static List<SimulatedRollout.Result> simulate(UnaryOperator<Behaviour> change, boolean withSharedFaults) {
        return LongStream.range(0, 40)
                .mapToObj(seed -> SimulatedRollout.run(seed, change, withSharedFaults))
                .toList();
    }
}
