package dev.glasshive.metrics;

import static dev.glasshive.metrics.Snapshots.samples;
import static dev.glasshive.metrics.Snapshots.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BudgetTest {
    private static final String OTHER = "__other__";

    private final Tenants tenants = Tenants.withRoomFor20();

    @Test
    void samplesThatAnExporterReservesComeOutOfTheBudget() {
        try (Registry registry = Registry.builder().withoutThread().budget(1000).build()) {
            EntityKind kind = registry.kind("tenant");
            Counter calls = kind.counter("calls_total", "");
            kind.reserve(9);

            IntStream.range(0, 500).forEach(i -> calls.increment(kind.open("t" + i)));

            assertThat(values(registry, "calls_total").size()).isBetween(70, 100);
        }
    }

    @Test
    void aFamilyThatIsNotShownRecordsAndTakesNoRoom() {
        try (Registry registry = Registry.builder().withoutThread().budget(100).build()) {
            EntityKind kind = registry.kind("tenant").showFamilies("calls_total"::equals);
            Counter calls = kind.counter("calls_total", "");
            Histogram seconds = kind.histogram("call_seconds", "", Buckets.seconds());
            Counter errors = kind.counter("errors_total", "");

            IntStream.range(0, 50).mapToObj(i -> kind.open("t" + i)).forEach(scope -> {
                calls.increment(scope);
                errors.increment(scope);
                seconds.observe(scope, 1);
            });

            assertThat(values(registry, "calls_total")).hasSize(50 + 1);
            assertThat(registry.snapshot()).map(Family::name).doesNotContain("call_seconds", "errors_total");
            assertThat(errors.value(kind.open("t7"))).isEqualTo(1);
        }
    }

    @Test
    void theBudgetThatNamesAllIsTheSmallestThatDoes() {
        long needed = namingOf(1000)[0];

        assertThat(namingOf((int) needed)).containsExactly(needed, 500, 500);
        assertThat(namingOf((int) needed - 1)).containsExactly(needed, 499, 499);
    }

    @Test
    void theRoomForOneKindAllowsForTheEntitiesOfAnother() {
        try (Registry registry = Registry.builder().withoutThread().budget(1000).build()) {
            EntityKind tenants = registry.kind("tenant");
            EntityKind plans = registry.kind("plan");
            Counter calls = tenants.counter("calls_total", "");
            Counter payments = plans.counter("payments_total", "");
            plans.reserve(3);
            for (int i = 0; i < 500; i++) {
                calls.increment(tenants.open("t" + i));
                payments.increment(plans.open("p" + i));
            }

            assertThat(registry.roomFor(tenants))
                    .isCloseTo(values(registry, "calls_total").size() - 1, within(4L));
        }
    }

    /** For 500 entities: the budget that would name all, the room that this one has, and how many it names. */
    private static long[] namingOf(int budget) {
        try (Registry registry =
                Registry.builder().withoutThread().budget(budget).build()) {
            EntityKind kind = registry.kind("tenant");
            Counter calls = kind.counter("calls_total", "");
            kind.reserve(6);
            IntStream.range(0, 500).forEach(i -> calls.increment(kind.open("t" + i)));
            return new long[] {
                registry.samplesToNameAll(),
                registry.roomFor(kind),
                values(registry, "calls_total").size() - 1
            };
        }
    }

    @Test
    void whoeverFindsRoomCountsAtOnceAndTheRestAreFolded() {
        tenants.open("t", 30).forEach(tenants.calls::increment);

        assertThat(tenants.shown()).hasSize(17 + 1).containsEntry("t0", 1.0).containsEntry(OTHER, 13.0);
        assertThat(values(tenants.registry, "glasshive_metrics_entities"))
                .isEqualTo(Map.of("tenant/named", 17.0, "tenant/folded", 13.0));
    }

    @Test
    void aPromotedEntityShowsZeroForTwoIntervalsAndThenCountsFromZero() {
        tenants.open("unused", 17);
        Scope late = tenants.kind.open("late");
        List<Double> seen = new ArrayList<>();

        tenants.ticks(5, () -> {
            tenants.calls.increment(late);
            seen.add(tenants.shown().get("late"));
        });

        assertThat(seen).containsExactly(null, 0.0, 0.0, 1.0, 2.0);
        assertThat(tenants.shown()).hasSize(17 + 1).containsEntry(OTHER, 3.0);
        assertThat(tenants.calls.value(late)).isEqualTo(5);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1_000, 1_000_000})
    void aNewlyHotEntityCountsWithinFourIntervalsHoweverBusyTheIdleOnesWere(int formerRate) {
        List<Scope> idle = tenants.open("idle", 17);
        tenants.ticks(50, () -> idle.forEach(scope -> tenants.calls.add(scope, formerRate)));
        Scope hot = tenants.kind.open("hot");

        tenants.ticks(4, () -> tenants.calls.add(hot, 30));

        assertThat(tenants.shown().get("hot")).isPositive();
    }

    @Test
    void aDemotedEntityIsFrozenUntilTheLingerTimeHasPassedSinceItLastChanged() {
        List<Scope> busy = tenants.open("busy", 16);
        Scope quiet = tenants.kind.open("quiet");
        List<Scope> all = new ArrayList<>(busy);
        all.add(tenants.kind.open("new"));
        Runnable traffic = () -> {
            all.forEach(scope -> tenants.calls.add(scope, 1000));
            tenants.calls.increment(quiet);
        };

        tenants.ticks(12, traffic);
        assertThat(quiet.isNamed()).isFalse();
        assertThat(tenants.shown()).containsEntry("quiet", 1.0);
        tenants.ticks(1, traffic);
        assertThat(tenants.shown()).doesNotContainKey("quiet");
    }

    @Test
    void aSnapshotChangesNothing() {
        tenants.open("unused", 17);
        tenants.calls.add(tenants.kind.open("hot"), 1000);
        Map<String, Double> before = tenants.shown();

        tenants.clock.advance(Duration.ofHours(1));

        assertThat(Stream.generate(tenants::shown).limit(5)).containsOnly(before);
    }

    @Test
    void theSlowAndTheFailingAreNamedBesideTheBusy() {
        Tenants mixed = new Tenants(200);
        Histogram seconds = mixed.kind
                .histogram("seconds", "Time.", Buckets.of(1))
                .ranking()
                .rankingBySum();
        Counter failures = mixed.kind.counter("failures_total", "Failures.").ranking();
        List<Scope> busy = mixed.open("busy", 100);
        Scope slow = mixed.kind.open("slow");
        Scope failing = mixed.kind.open("failing");
        Scope quiet = mixed.kind.open("quiet");

        mixed.ticks(15, () -> {
            busy.forEach(scope -> IntStream.range(0, 100).forEach(i -> seconds.observe(scope, 0.001)));
            seconds.observe(slow, 5);
            seconds.observe(quiet, 0.001);
            seconds.observe(failing, 0.001);
            failures.increment(failing);
        });

        assertThat(List.of(slow, failing, quiet)).map(Scope::isNamed).containsExactly(true, true, false);
    }

    @Test
    void aTimestampNamesTheMostRecentAtOnceWhoeverIsNamed() {
        Tenants failing = new Tenants(45);
        Timestamp failure = failing.kind.timestamp("failure_timestamp_seconds", "Failure.");
        List<Scope> scopes = failing.open("t", 100);

        for (Scope scope : scopes.subList(95, 100)) {
            failing.clock.advance(Duration.ofSeconds(1));
            failure.setToNow(scope);
        }

        assertThat(values(failing.registry, "failure_timestamp_seconds"))
                .isEqualTo(Map.of("t99", 1005.0, "t98", 1004.0, OTHER, 1003.0));
    }

    @Test
    void gaugesOfFoldedEntitiesAreInTheRemainder() {
        Tenants small = new Tenants(Tenants.FIXED_SAMPLES + 1 + 2);
        Gauge level = small.kind.gauge("level", "Level.");

        small.open("t", 4).forEach(scope -> level.watch(scope, () -> 2));

        assertThat(values(small.registry, "level")).isEqualTo(Map.of("t0", 2.0, OTHER, 6.0));
    }

    @Test
    void aPinTakesUnusedRoomAtOnceAndKeepsItWhileIdle() {
        List<Scope> others = tenants.open("t", 30);
        List<Scope> pins = IntStream.range(0, 10)
                .mapToObj(i -> tenants.kind.open(Exposure.usual().pinned(), "pin" + i))
                .toList();
        assertThat(pins).allMatch(Scope::isNamed);

        tenants.ticks(30, () -> others.forEach(scope -> tenants.calls.add(scope, 1000)));

        assertThat(pins).allMatch(Scope::isNamed);
        assertThat(others).filteredOn(Scope::isNamed).hasSize(7);
    }

    @Test
    void aPinThatFindsTheRoomLingeringIsFirstInLine() {
        tenants.open("idle", 17).forEach(tenants.calls::increment);
        List<Scope> hot = tenants.open("hot", 8);
        tenants.ticks(4, () -> hot.forEach(scope -> tenants.calls.add(scope, 1000)));
        assertThat(tenants.shown()).hasSize(20 + 1);

        Scope pin = tenants.kind.open(Exposure.usual().pinned(), "pin");
        assertThat(pin.isNamed()).isFalse();
        tenants.ticks(9, () -> hot.forEach(scope -> tenants.calls.add(scope, 1000)));

        assertThat(pin.isNamed()).isTrue();
    }

    @Test
    void aPinThatDoesNotFitIsFoldedAndTheNeedIsExact() {
        Function<Tenants, List<Scope>> pin = in -> IntStream.range(0, 18)
                .mapToObj(i -> in.kind.open(Exposure.usual().pinned(), "pin" + i))
                .toList();
        List<Scope> pins = pin.apply(tenants);
        tenants.ticks(3, () -> {});
        int needed = (int) tenants.registry.samplesNeeded();

        assertThat(pins).filteredOn(Scope::isNamed).isEqualTo(pins.subList(0, 17));
        assertThat(pin.apply(new Tenants(needed))).allMatch(Scope::isNamed);
        assertThat(pin.apply(new Tenants(needed - 1))).anyMatch(scope -> !scope.isNamed());
    }

    @Test
    void familiesThatComeLaterFindRoomAndTheBudgetHolds() {
        tenants.open("t", 30).forEach(tenants.calls::increment);
        EntityKind routes = tenants.registry.fixedKind(9, "route");
        Counter hits = routes.counter("hits_total", "Hits.");

        IntStream.range(0, 12).forEach(i -> hits.increment(routes.lookUp("r" + i)));

        assertThat(samples(tenants.registry.snapshot())).isEqualTo(Tenants.FIXED_SAMPLES + 20);
        assertThat(values(tenants.registry, "hits_total")).hasSize(10).containsEntry(OTHER, 3.0);
        assertThat(tenants.total()).isEqualTo(30);
    }

    @Test
    void aSmallKindGetsNamesBesideAFarBusierOne() {
        Tenants shared = new Tenants(100);
        EntityKind peers = shared.registry.kind("peer");
        Counter sends = peers.counter("sends_total", "Sends.");
        List<Scope> many = shared.open("t", 500);
        Scope peer = peers.open("p");

        shared.ticks(4, () -> {
            many.forEach(scope -> shared.calls.add(scope, 1_000_000));
            sends.add(peer, 50);
        });

        assertThat(peer.isNamed()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, 1})
    void steadyTrafficCausesNextToNoChurn(double skew) {
        Tenants steady = new Tenants(204);
        List<Scope> scopes = steady.open("t", 5000);
        double[] weights = IntStream.rangeClosed(1, scopes.size())
                .mapToDouble(rank -> Math.pow(rank, -skew))
                .toArray();
        Arrays.parallelPrefix(weights, Double::sum);
        Random random = new Random(1);
        Runnable traffic = () -> random.doubles(20_000, 0, weights[weights.length - 1])
                .forEach(at -> steady.calls.increment(scopes.get(scopes.size() + Arrays.binarySearch(weights, at))));
        steady.ticks(60, traffic);
        Set<String> seen = new HashSet<>(steady.shown().keySet());
        int before = seen.size();

        steady.ticks(60, () -> {
            traffic.run();
            seen.addAll(steady.shown().keySet());
        });

        assertThat(seen.size() - before).isLessThanOrEqualTo(3);
    }
}
