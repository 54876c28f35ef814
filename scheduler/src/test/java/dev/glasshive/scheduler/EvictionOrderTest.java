package dev.glasshive.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EvictionOrderTest {
    private Rig rig;

    @AfterEach
    void close() {
        rig.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 1000, 30_000})
    void aModelInSteadyUseOutlastsThoseThatAreCalledOnce(int periodMillis) {
        rig = new Rig(100, 1, Map.of());
        Rig.Thing steady = rig.thing("steady", 1);
        for (int millis = 0; millis < 3 * periodMillis + 200; millis += periodMillis) {
            steady.call();
            rig.advance(Duration.ofMillis(periodMillis));
        }

        for (int i = 0; i < 2000; i++) {
            Rig.Thing once = rig.thing("m" + i, 1);
            once.call();
            assertThat(once.call()).as("a burst is served, but is one use").isTrue();
            if (i % 200 == 0) {
                assertThat(steady.call()).isTrue();
                rig.advance(Duration.ofMillis(periodMillis));
            }
        }
        assertThat(rig.takeEvents()).noneMatch(event -> event.startsWith("steady evicted"));
    }

    @Test
    void modelsThatAreNowInUseTakeTheRoomOfThoseThatWereAtTheirSecondCall() {
        rig = new Rig(50, 1, Map.of());
        List<Rig.Thing> before = things("old", 50);
        IntStream.range(0, 100).forEach(round -> callAll(before, Duration.ofMillis(10)));
        List<Rig.Thing> now = things("new", 50);

        callAll(now, Duration.ofSeconds(1));
        callAll(now, Duration.ofSeconds(1));
        callAll(now, Duration.ofSeconds(1));

        assertThat(callAll(now, Duration.ZERO)).isEqualTo(50);
    }

    @Test
    void aModelThatHasLongBeenIdleGoesBeforeOneThatWasCalledOnce() {
        rig = new Rig(2, 1, Map.of());
        List<Rig.Thing> before = things("old", 1);
        IntStream.range(0, 100).forEach(round -> callAll(before, Duration.ofMillis(10)));
        rig.advance(UseHistory.LONGEST_INTERVAL);

        callAll(things("new", 2), Duration.ZERO);

        assertThat(rig.takeEvents()).contains("old0 evicted for new1");
    }

    @Test
    void coldModelsTakeTurnsInOnePlaceWhenEveryLoadedModelIsInSteadyUse() {
        rig = new Rig(4, 3, Map.of());
        List<Rig.Thing> steady = things("steady", 4);
        IntStream.range(0, 30).forEach(round -> callAll(steady, Duration.ofMillis(10)));
        rig.takeEvents();
        List<Rig.Thing> cold = things("cold", 500);
        cold.forEach(thing -> thing.loading = new CompletableFuture<>());
        callAll(cold, Duration.ZERO);
        long attempts = rig.scheduler.figures().get("attempts_unschedulable");

        for (Rig.Thing next : cold) {
            next.loading.complete(Status.success());
            rig.settle();
            assertThat(next.copies.size()
                            + rig.events.stream()
                                    .filter(event -> event.startsWith(next.name + " evicted"))
                                    .count())
                    .isOne();
            assertThat(callAll(steady.subList(1, 4), Duration.ZERO)).isEqualTo(3);
        }

        assertThat(rig.takeEvents())
                .filteredOn(event -> event.startsWith("steady"))
                .containsExactly("steady0 evicted for cold0");
        assertThat(rig.scheduler.figures().get("attempts_unschedulable") - attempts)
                .as("a freed replica does not wake every demand")
                .isLessThan(500L * 3 * SchedulingQueue.WOKEN_BY_EVENT);
    }

    @Test
    void aColdModelDoesNotWaitLongForTheRoomOfAnEndlessLoad() {
        rig = new Rig(2, 2, Map.of());
        List<Rig.Thing> steady = things("steady", 1);
        Rig.Thing endless = rig.thing("endless", 1);
        endless.loading = new CompletableFuture<>();
        endless.call();
        IntStream.range(0, 30).forEach(round -> callAll(steady, Duration.ofMillis(10)));
        Rig.Thing cold = rig.thing("cold", 1);
        cold.call();
        assertThat(cold.copies).isEmpty();

        IntStream.range(0, 5).forEach(second -> callAll(steady, Duration.ofSeconds(1)));

        assertThat(rig.takeEvents()).contains("cold on h1");
    }

    @Test
    void pluginsStillSeeTheReplicasByTheirLastUse() {
        rig = new Rig(3, 1, Map.of());
        List<Rig.Thing> steady = things("steady", 1);
        IntStream.range(0, 3).forEach(round -> callAll(steady, Duration.ofSeconds(1)));
        assertThat(rig.pool.leastRecentlyUsed()).hasSize(1);
        callAll(things("once", 3), Duration.ZERO);

        assertThat(rig.pool.leastRecentlyUsed())
                .map(each -> each.model().name())
                .containsExactly("steady0", "once1", "once2");
        assertThat(rig.pool.evictionOrder())
                .map(each -> each.model().name())
                .containsExactly("once1", "once2", "steady0");
    }

    @ParameterizedTest
    @CsvSource({"0.8, 10", "0.8, 10000", "1.0, 1", "1.0, 1000", "1.2, 100", "1.2, 100000"})
    void zipfTrafficHitsMoreOftenThanWithPlainLru(double exponent, int perSecond) {
        rig = new Rig(100, 1, Map.of());
        List<Rig.Thing> models = things("m", 2000);
        double[] upTo = IntStream.rangeClosed(1, 2000)
                .mapToDouble(rank -> Math.pow(rank, -exponent))
                .toArray();
        Arrays.parallelPrefix(upTo, Double::sum);
        Random random = new Random(1);
        Set<Integer> lru = new LinkedHashSet<>();
        int hits = 0;
        int lruHits = 0;
        for (int i = 0; i < 30_000; i++) {
            int rank = -Arrays.binarySearch(upTo, random.nextDouble() * upTo[1999]) - 1;
            hits += models.get(rank).call() ? 1 : 0;
            lruHits += lru.remove(rank) ? 1 : 0;
            lru.add(rank);
            if (lru.size() > 100) {
                lru.remove(lru.iterator().next());
            }
            rig.advance(Duration.ofSeconds(1).dividedBy(perSecond));
        }
        assertThat(hits).isGreaterThan(lruHits);
    }

    @Test
    void aReplicaThatKeepsGrowingGoesFirstEvenIfItIsBusy() {
        rig = new Rig(100, 1, Map.of());
        callAll(things("small", 50), Duration.ofSeconds(1));
        Rig.Thing leaky = rig.thing("leaky", 1);
        leaky.call();
        leaky.inUse = true;
        rig.takeEvents();

        leaky.copies.get(0).grown(30);
        assertThat(rig.takeEvents()).isEmpty();
        assertThat(rig.pool.usedBytes()).isEqualTo(81);
        leaky.copies.get(0).grown(60);

        assertThat(rig.takeEvents()).containsExactly("leaky evicted for nobody");
        assertThat(rig.pool.usedBytes()).isEqualTo(50);
    }

    @Test
    void aReplicaThatGrowsOnceIsOnlyChargedForIt() {
        rig = new Rig(100, 1, Map.of());
        rig.thing("idle", 60).call();
        Rig.Thing lazy = rig.thing("lazy", 1);
        lazy.call();
        rig.takeEvents();

        lazy.copies.get(0).grown(50);

        assertThat(rig.takeEvents()).containsExactly("idle evicted for nobody");
    }

    @Test
    void memoryThatNoEvictionFreesTakesAtMostHalfOfTheBudget() {
        rig = new Rig(100, 1, Map.of());
        List<Rig.Thing> models = things("m", 50);
        rig.hosts.get(0).setExcess(0, 500);

        callAll(models, Duration.ZERO);

        assertThat(callAll(models, Duration.ZERO)).isEqualTo(50);
        assertThat(List.of(rig.pool.usedBytes(), rig.pool.excessBytes())).containsExactly(550L, 500L);
        rig.thing("more", 1).call();
        assertThat(rig.takeEvents()).contains("m0 evicted for more");
    }

    private List<Rig.Thing> things(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> rig.thing(prefix + i, 1)).toList();
    }

    /** Returns the number of hits. */
    private long callAll(List<Rig.Thing> models, Duration pauseAfterwards) {
        long hits = models.stream().filter(Rig.Thing::call).count();
        rig.advance(pauseAfterwards);
        rig.settle();
        return hits;
    }
}
