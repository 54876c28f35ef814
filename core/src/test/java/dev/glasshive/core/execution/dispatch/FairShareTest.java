package dev.glasshive.core.execution.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.execution.Batch;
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
        FairShare<String> shares = new FairShare<>(1, 0, owner -> false);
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
        FairShare<String> shares = new FairShare<>(1, 0, owner -> false);
        for (int i = 0; i < 100; i++) {
            runNext(shares, a);
        }

        assertThat(Stream.generate(() -> runNext(shares, a, b)).limit(10).filter("a"::equals))
                .hasSizeGreaterThan(3);
    }

    @Test
    void aStreamOfModelsThatRunOnceDoesNotStarveASteadyOne() {
        FairShare<String> shares = new FairShare<>(1, 0, owner -> false);
        for (int i = 0; i < 5; i++) {
            shares.setWaiting(new FairShare.Account<>("cold"), true);
        }
        assertThat(Stream.generate(() -> runNext(shares, a, new FairShare.Account<>("cold")))
                        .limit(100)
                        .filter("a"::equals))
                .hasSizeGreaterThan(4);
    }

    @Test
    void aModelGetsASpareThreadOnceTheRunsInTheSlotsAreMuchLongerThanItsOwn() {
        FairShare<String> shares = new FairShare<>(2, 4, owner -> false);
        measure(shares, a, MILLI);
        measure(shares, b, 5 * MILLI);
        shares.start(a, 0);
        shares.start(a, 0);
        shares.setWaiting(a, true);
        shares.setWaiting(b, true);

        assertThat(shares.next(9 * MILLI)).isNull();
        assertThat(shares.next(10 * MILLI)).isSameAs(b);
        assertThat(shares.paceOf(b, 10 * MILLI)).isEqualTo(Batch.Pace.SPARE);

        shares.start(b, 10 * MILLI);
        shares.setWaiting(b, true);
        assertThat(shares.next(1000 * MILLI)).as("each has a run in flight").isNull();
    }

    @Test
    void slowModelsTakeTurnsInTheSlotsAndAQuickOneDoesNotWaitForThem() {
        FairShare<String> shares = new FairShare<>(1, 4, owner -> false);
        FairShare.Account<String> quick = new FairShare.Account<>("quick");
        measure(shares, a, 100 * MILLI);
        measure(shares, b, 90 * MILLI);
        measure(shares, quick, MILLI);
        shares.start(a, 0);
        shares.setWaiting(b, true);
        assertThat(shares.next(100 * MILLI)).isNull();

        shares.setWaiting(quick, true);
        assertThat(shares.next(0)).isSameAs(quick);
    }

    @Property(seed = "1", tries = 50)
    void endlessRunsStayWithinTheThreadsAndSlowModelsLeaveHalfOfTheSpareOnes(@ForAll Random random) {
        int slots = 1 + random.nextInt(4);
        int spares = 2 * (1 + random.nextInt(4));
        FairShare<String> shares = new FairShare<>(slots, spares, owner -> false);
        long now = 0;
        for (long lastRun : List.of(50 * MILLI, MILLI)) {
            List<FairShare.Account<String>> accounts = Stream.generate(() -> new FairShare.Account<>("m"))
                    .limit(20)
                    .toList();
            accounts.forEach(account -> measure(shares, account, lastRun));
            for (int step = 0; step < 100; step++) {
                now += random.nextLong(400 * MILLI);
                accounts.forEach(account -> shares.setWaiting(account, true));
                FairShare.Account<String> next = shares.next(now);
                if (next != null) {
                    shares.start(next, now);
                }
            }
            assertThat(shares.running()).isEqualTo(slots + (lastRun == MILLI ? spares : spares / 2));
        }
    }

    private static void measure(FairShare<String> shares, FairShare.Account<String> account, long nanos) {
        shares.start(account, 0);
        shares.finish(account, OptionalLong.of(nanos), 0);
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
        FairShare<String> shares = new FairShare<>(1, 0, "a"::equals);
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
