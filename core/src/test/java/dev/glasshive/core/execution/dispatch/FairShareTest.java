package dev.glasshive.core.execution.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class FairShareTest {
    private static final long MILLI = 1_000_000;

    private final FairShare.Account<String> a = new FairShare.Account<>("a");
    private final FairShare.Account<String> b = new FairShare.Account<>("b");

    @Property(seed = "1", tries = 50)
    void twoBusyModelsGetEqualTimeWhateverTheirRunsCost(@ForAll Random random) {
        FairShare<String> shares = new FairShare<>(1, owner -> false);
        Map<String, Long> cost = Map.of("a", 1 + random.nextLong(50 * MILLI), "b", 1 + random.nextLong(50 * MILLI));
        Map<String, Long> had = new HashMap<>(Map.of("a", 0L, "b", 0L));
        List<FairShare.Account<String>> both = List.of(new FairShare.Account<>("a"), new FairShare.Account<>("b"));

        for (int run = 0; run < 1000; run++) {
            both.forEach(account -> shares.setWaiting(account, true));
            FairShare.Account<String> next = shares.next(0);
            shares.start(next, 0);
            shares.finish(next, OptionalLong.of(cost.get(next.owner)), 0);
            had.merge(next.owner, cost.get(next.owner), Long::sum);

            assertThat(Math.abs(had.get("a") - had.get("b"))).isLessThanOrEqualTo(Collections.max(cost.values()));
        }
    }

    @Test
    void idlenessEarnsNoCredit() {
        FairShare<String> shares = new FairShare<>(1, owner -> false);
        for (int i = 0; i < 100; i++) {
            runNext(shares, a);
        }

        assertThat(Stream.generate(() -> runNext(shares, a, b)).limit(10).filter("a"::equals))
                .hasSizeGreaterThan(3);
    }

    @Test
    void aSlowModelTakesEverySlotOnlyWhileItHasNoNeighbour() {
        FairShare<String> shares = new FairShare<>(2, owner -> false);
        shares.arrived(b, 0);
        shares.arrived(a, 0);
        shares.start(a, 0);
        shares.setWaiting(a, true);

        assertThat(shares.next(FairShare.SLOW_RUN_NANOS)).isNull();
        assertThat(shares.next(FairShare.NEIGHBOUR_WINDOW_NANOS)).isSameAs(a);
        shares.setWaiting(b, true);
        assertThat(shares.next(FairShare.SLOW_RUN_NANOS)).isSameAs(b);
    }

    @SafeVarargs
    private static String runNext(FairShare<String> shares, FairShare.Account<String>... waiting) {
        Arrays.stream(waiting).forEach(account -> shares.setWaiting(account, true));
        FairShare.Account<String> next = shares.next(0);
        shares.start(next, 0);
        shares.finish(next, OptionalLong.of(MILLI), 0);
        return next.owner;
    }

    @Test
    void onlyQuickRunsThatGainNothingByWaitingGoAheadAndOnlyWhileTheWorkerMakesProgress() {
        FairShare<String> shares = new FairShare<>(1, "a"::equals);
        for (FairShare.Account<String> account : List.of(a, b)) {
            shares.start(account, 0);
            shares.finish(account, OptionalLong.of(FairShare.AHEAD_NANOS / 4), 0);
        }
        shares.start(a, 0);
        shares.setWaiting(b, true);
        assertThat(shares.next(0)).isNull();

        shares.setWaiting(b, false);
        shares.setWaiting(a, true);
        assertThat(shares.next(FairShare.SLOW_RUN_NANOS)).isNull();
        while (shares.next(0) != null) {
            shares.start(a, 0);
            shares.setWaiting(a, true);
        }
        assertThat(shares.running()).isEqualTo(4);
    }
}
