package dev.glasshive.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The host has one place for a quick load, and one for a slow one. */
class LoadSharingTest {
    private final Rig rig = new Rig(10_000, 1, Map.of());

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aModelThatWasInUseLoadsAheadOfAStormWhetherOrNotRequestsWait() {
        Rig.Thing lost = rig.thing("lost", 1);
        Rig.Thing updated = rig.thing("updated", 1);
        lost.uses.record(rig.nanoTime());
        updated.uses.record(rig.nanoTime());
        Rig.Thing first = storm("", 2000);

        lost.call();
        updated.place();
        first.loading.complete(Status.success());

        assertThat(rig.takeEvents()).startsWith("m0 on h0", "m1 on h0", "lost on h0", "m2 on h0", "updated on h0");
    }

    @Test
    void frameworksTakeTurns() {
        Rig.Thing first = storm("a", 2000);
        for (String name : List.of("x", "y")) {
            Rig.Thing other = rig.thing(name, 1);
            other.framework = "b";
            other.call();
        }
        first.loading.complete(Status.success());

        assertThat(rig.takeEvents()).startsWith("m0 on h0", "m1 on h0", "x on h0", "m2 on h0", "y on h0", "m3 on h0");
    }

    @Test
    void aLoadThatOverstaysLeavesItsPlaceToAnotherWithinABound() {
        List.of("a", "b", "c").forEach(name -> endless(name).call());
        assertThat(rig.takeEvents()).containsExactly("a on h0");

        rig.advance(HostState.SLOW_LOAD);
        assertThat(rig.takeEvents()).containsExactly("b on h0");
        rig.advance(HostState.SLOW_LOAD);
        assertThat(rig.takeEvents()).isEmpty();
    }

    @Test
    void loadsThatAreKnownToBeSlowLeaveThePlacesOfQuickOnesAlone() {
        for (String name : List.of("a", "b", "c")) {
            Rig.Thing large = endless(name);
            large.slow = true;
            large.call();
        }
        rig.advance(Duration.ofMinutes(1));

        rig.thing("quick", 1).call();

        assertThat(rig.takeEvents()).containsExactly("a on h0", "quick on h0");
    }

    @Test
    void aDemandBehindManyThatCannotBePlacedIsTriedAgainWithinASecond() {
        rig.hosts.get(0).setDraining(true);
        Rig.Thing held = rig.thing("held", 9000);
        held.loading = new CompletableFuture<>();
        held.slow = true;
        held.call();
        IntStream.range(0, 2 * SchedulingQueue.WOKEN_BY_EVENT)
                .forEach(i -> rig.thing("large" + i, 5000).call());
        rig.thing("small", 1).call();

        rig.hosts.get(0).setDraining(false);
        assertThat(rig.takeEvents()).containsExactly("held on h0");
        rig.advance(SchedulingQueue.SWEEP_DELAY);

        assertThat(rig.takeEvents()).containsExactly("small on h0");
    }

    @ParameterizedTest
    @CsvSource({"true, 2", "false, 8"})
    void aFloodOfLoadsGetsAQuarterOfThePlacesWhileAModelIsInSteadyUse(boolean inUse, int loadsAtOnce) {
        rig.scheduler.addHost("wide", "wide", rig.pool, 8, () -> 0).setDraining(false);
        Rig.Thing other = rig.thing("other", 1);
        other.call();
        rig.advance(Duration.ofSeconds(1));
        if (inUse) {
            other.call();
        }
        rig.takeEvents();

        for (int i = 0; i < 2 * SchedulingQueue.FLOOD; i++) {
            Rig.Thing cold = endless("m" + i);
            cold.group = "wide";
            rig.scheduler.ticket(cold).submit();
        }

        assertThat(rig.takeEvents()).hasSize(loadsAtOnce);
    }

    @Test
    void demandsThatWaitForAPlaceEvictNothingYet() {
        IntStream.range(0, 10).forEach(i -> rig.thing("old" + i, 1000).place());
        rig.things.forEach(thing -> thing.lingers = true);
        rig.takeEvents();

        IntStream.range(0, 10).forEach(i -> rig.thing("new" + i, 1000).place());

        assertThat(rig.takeEvents()).containsExactly("old0 evicted for new0");
    }

    /** Calls many cold models. The first of them, which is returned, loads until the test ends its load. */
    private Rig.Thing storm(String framework, int count) {
        Rig.Thing first = endless("m0");
        first.framework = framework;
        first.call();
        for (int i = 1; i < count; i++) {
            Rig.Thing next = rig.thing("m" + i, 1);
            next.framework = framework;
            next.call();
        }
        return first;
    }

    private Rig.Thing endless(String name) {
        Rig.Thing thing = rig.thing(name, 1);
        thing.loading = new CompletableFuture<>();
        return thing;
    }
}
