package dev.glasshive.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.scheduler.plugin.BindPlugin;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.PreEnqueuePlugin;
import dev.glasshive.scheduler.plugin.QueueSortPlugin;
import dev.glasshive.scheduler.plugin.ReservePlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SchedulerTest {
    private Rig rig;

    @AfterEach
    void whatIsChargedIsWhatIsPlaced() {
        rig.settle();
        rig.hosts.forEach(host -> host.setExcess(0));
        rig.settle();
        assertThat(rig.pool.usedBytes())
                .isEqualTo(rig.things.stream()
                        .flatMap(thing -> thing.copies.stream())
                        .mapToLong(Reservation::bytes)
                        .sum());
        rig.close();
    }

    @Test
    void theLeastLoadedHostWinsAndAmongEqualsTheEmptiest() {
        rig = new Rig(100, 3, Map.of());
        rig.loads[0] = 0.5;

        Stream.of("a", "b", "c").forEach(name -> rig.thing(name, 1).place());

        assertThat(rig.takeEvents()).containsExactly("a on h1", "b on h2", "c on h1");
    }

    @Test
    void aGroupThatIsBusyWithLoadsNeitherHoldsUpAnotherNorIsAttempted() {
        rig = new Rig(100, 1, Map.of());
        rig.scheduler.addHost("own", "server", rig.pool, 1, () -> 0).setDraining(false);
        Rig.Thing slow = rig.thing("slow", 1);
        slow.loading = new CompletableFuture<>();
        slow.place();
        Ticket behind = rig.thing("behind", 1).place();
        Rig.Thing forest = rig.thing("forest", 1);
        forest.group = "server";
        forest.place();

        assertThat(rig.takeEvents()).containsExactly("slow on h0", "forest on own");
        assertThat(behind.part()).contains(QueuePart.ACTIVE);

        slow.loading.complete(Status.success());
        rig.settle();
        assertThat(rig.takeEvents()).containsExactly("behind on h0");
    }

    @Test
    void weightsDecideBetweenScorers() {
        rig = new Rig(100, 2, Map.of("least_loaded", 0));
        rig.loads[0] = 1;

        rig.thing("a", 1).place();

        assertThat(rig.takeEvents()).containsExactly("a on h0");
    }

    @Test
    void replicasGoToDifferentHostsAndWaitForOneThatDrains() {
        rig = new Rig(100, 2, Map.of());
        rig.hosts.get(1).setDraining(true);
        Rig.Thing thing = rig.thing("a", 1);
        thing.place();
        thing.need = Demand.Need.REPLICA;

        Ticket second = thing.place();
        assertThat(second.part()).hasValue(QueuePart.UNSCHEDULABLE);
        assertThat(second.reasons())
                .map(reason -> reason.host() + " " + reason.plugin())
                .containsExactly("h0 replica_spread", "h1 draining");

        rig.advance(Duration.ofMinutes(9));
        assertThat(rig.settle()).as("nothing polls").isZero();
        rig.hosts.get(1).setDraining(false);
        assertThat(rig.takeEvents()).containsExactly("a on h0", "a on h1");
    }

    @Test
    void aWaitHasItsLimitAndAWishForBacklogNone() {
        rig = new Rig(100, 1, Map.of());
        rig.hosts.get(0).setDraining(true);
        Rig.Thing extra = rig.thing("extra", 1);
        extra.need = Demand.Need.BACKLOG;
        extra.place();
        rig.thing("a", 1).place();
        assertThat(rig.takeEvents()).singleElement().asString().startsWith("extra refused");

        rig.advance(SchedulingQueue.LONGEST_WAIT);

        assertThat(rig.takeEvents())
                .singleElement()
                .asString()
                .startsWith("a refused: it has waited for 10 minutes")
                .endsWith("(draining)");
    }

    @Test
    void demandsThatRequestsWaitForGoFirst() {
        rig = new Rig(100, 1, Map.of());
        Rig.Thing slow = rig.thing("slow", 1);
        slow.loading = new CompletableFuture<>();
        slow.place();
        rig.thing("pinned", 1).place();
        Rig.Thing wanted = rig.thing("wanted", 1);
        Ticket ticket = wanted.place();

        wanted.waiting = 1;
        ticket.nudge();
        slow.loading.complete(Status.success());

        assertThat(rig.takeEvents()).containsExactly("slow on h0", "wanted on h0", "pinned on h0");
    }

    @Test
    void aQuarantinedModelWaitsAtTheGate() {
        rig = new Rig(100, 1, Map.of());
        Rig.Thing thing = rig.thing("a", 1);
        thing.quarantine = "it crashes";
        Ticket ticket = thing.place();
        assertThat(ticket.part()).hasValue(QueuePart.GATED);
        assertThat(Reason.summarise(ticket.reasons())).isEqualTo("it crashes (quarantine_gate)");

        thing.quarantine = null;
        rig.scheduler.retryAll();

        assertThat(rig.takeEvents()).containsExactly("a on h0");
    }

    @Test
    void evictionPassesOverPinnedAndBusyCopiesAndTheLoadWaitsUntilTheyHaveGone() {
        rig = new Rig(40, 1, Map.of());
        List<Rig.Thing> old = Stream.of("pinned", "busy", "used", "idle")
                .map(name -> rig.thing(name, 10))
                .toList();
        old.forEach(Rig.Thing::place);
        old.get(0).pinned = true;
        old.get(1).inUse = true;
        old.get(2).use();
        old.get(3).lingers = true;
        rig.takeEvents();

        rig.thing("new", 10).place();
        assertThat(rig.takeEvents()).containsExactly("idle evicted for new");
        old.get(3).free(old.get(3).copies.get(0));
        assertThat(rig.takeEvents()).containsExactly("new on h0");

        rig.thing("large", 31).place();
        assertThat(rig.takeEvents())
                .singleElement()
                .asString()
                .contains("large refused", "needs 31 bytes", "hold 10 bytes", "is 40 bytes");
    }

    @Test
    void aLittleExcessInANearlyEmptyPoolCostsLittle() {
        rig = new Rig(1000, 1, Map.of());
        Rig.Thing tiny = rig.thing("tiny", 1);
        tiny.pinned = true;
        tiny.place();
        rig.hosts.get(0).setExcess(10);

        rig.thing("large", 900).place();

        assertThat(rig.takeEvents()).containsExactly("tiny on h0", "large on h0");
    }

    @Test
    void aPinnedModelsSpareCopyMayGo() {
        rig = new Rig(10, 1, Map.of());
        Rig.Thing pinned = rig.thing("pinned", 10);
        pinned.pinned = true;
        pinned.spare = true;
        pinned.place();

        rig.thing("other", 10).place();

        assertThat(rig.takeEvents()).containsExactly("pinned on h0", "pinned evicted for other", "other on h0");
    }

    @Test
    void anUpdateCostsItsOwnOldCopyOnlyIfNothingElseHelps() {
        rig = new Rig(20, 1, Map.of());
        Stream.of("a", "b").forEach(name -> rig.thing(name, 10).place());
        rig.takeEvents();

        rig.thing("a", 10).place();
        assertThat(rig.takeEvents()).containsExactly("b evicted for a", "a on h0");
        rig.thing("a", 10).place();
        assertThat(rig.takeEvents()).containsExactly("a evicted for a", "a on h0");
    }

    @Test
    void whatIsMeasuredBeyondTheBudgetIsEvicted() {
        rig = new Rig(100, 1, Map.of());
        Stream.of("a", "b", "c").forEach(name -> rig.thing(name, 20).place());
        Rig.Thing liar = rig.thing("liar", 20);
        liar.measured = 50;
        rig.takeEvents();

        liar.place();
        assertThat(rig.takeEvents()).containsExactly("liar on h0", "a evicted for nobody");
        rig.hosts.get(0).setExcess(15);
        assertThat(rig.takeEvents()).containsExactly("b evicted for nobody");
    }

    @ParameterizedTest
    @ValueSource(strings = {"PreEnqueue", "Filter", "PostFilter", "Score", "Reserve", "Bind"})
    void aPluginThatThrowsFailsThatAttemptOnly(String point) {
        Everywhere plugin = new Everywhere();
        rig = new Rig(10, 1, Map.of(), plugin);
        rig.thing("old", 10).place();
        plugin.failAt = point;

        Ticket ticket = rig.thing("a", 10).place();
        assertThat(ticket.part()).hasValue(QueuePart.BACKOFF);
        assertThat(Reason.summarise(ticket.reasons())).contains("broken (everywhere)");
        assertThat(plugin.calls.containsKey("Unreserve")).isEqualTo(point.equals("Bind"));

        rig.advance(Duration.ofMillis(100));
        assertThat(rig.takeEvents()).containsExactly("old on h0", "old evicted for a", "a on h0");
        assertThat(rig.calls()).containsEntry("everywhere " + point + " error", 1L);
    }

    @Test
    void everyCallIsRecordedThroughOneRecorderThread() {
        Set<Thread> before = recorderThreads();
        Everywhere plugin = new Everywhere();
        rig = new Rig(10, 2, Map.of(), plugin);
        plugin.failAt = "Bind";

        // Far more calls than the recorder's queue holds.
        IntStream.range(0, 3000)
                .forEach(i -> rig.scheduler.ticket(rig.thing("m" + i, 5)).submit());
        rig.settle();

        Map<String, Long> recorded = rig.calls().entrySet().stream()
                .filter(call -> call.getKey().startsWith("everywhere "))
                .collect(Collectors.toMap(call -> call.getKey().split(" ")[1], Map.Entry::getValue, Long::sum));
        assertThat(recorded).isEqualTo(plugin.calls).hasSize(ExtensionPoint.values().length);
        assertThat(recorded.get("PreEnqueue")).isGreaterThanOrEqualTo(3000);
        // Those of earlier tests may end meanwhile.
        assertThat(recorderThreads())
                .filteredOn(thread -> !before.contains(thread))
                .hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void whateverHappensTheBudgetHoldsAndEveryDemandEnds(int seed) {
        Random random = new Random(seed);
        rig = new Rig(100, 3, Map.of());
        for (int step = 0; step < 500; step++) {
            Rig.Thing fresh = rig.thing("m" + step, 1 + random.nextInt(60));
            fresh.lingers = random.nextInt(4) == 0;
            fresh.loading = random.nextBoolean() ? new CompletableFuture<>() : fresh.loading;
            fresh.place();
            Rig.Thing other =
                    rig.things.get(Math.max(0, step - random.nextInt(6))).use();
            other.inUse = random.nextInt(3) == 0;
            other.loading.complete(random.nextInt(5) == 0 ? Status.unresolvable("failed") : Status.success());
            if (random.nextInt(3) == 0) {
                rig.things.forEach(this::finish);
            }
            rig.hosts.get(random.nextInt(3)).setDraining(random.nextInt(5) == 0);
            rig.advance(Duration.ofMillis(random.nextInt(700)));
            rig.settle();
            assertThat(rig.pool.usedBytes()).isBetween(0L, 100L);
        }

        rig.hosts.forEach(host -> host.setDraining(false));
        do {
            rig.things.forEach(this::finish);
        } while (rig.settle() > 0);
        assertThat(rig.events.stream().filter(event -> event.contains(" on ")).distinct())
                .hasSize(500);
    }

    private void finish(Rig.Thing thing) {
        thing.inUse = false;
        thing.loading.complete(Status.success());
        List.copyOf(thing.copies).stream()
                .filter(copy -> copy.state == Reservation.State.LEAVING)
                .forEach(thing::free);
        rig.scheduler.noteIdle();
    }

    private static Set<Thread> recorderThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("glasshive-metrics-recorder"))
                .collect(Collectors.toSet());
    }

    /** Agrees to everything, counts its calls, and throws once where it is told to. */
    private static final class Everywhere
            implements PreEnqueuePlugin,
                    QueueSortPlugin,
                    FilterPlugin,
                    PostFilterPlugin,
                    ScorePlugin,
                    ReservePlugin,
                    BindPlugin {
        final Map<String, Long> calls = new HashMap<>();
        String failAt = "";

        @Override
        public String name() {
            return "everywhere";
        }

        @Override
        public Status preEnqueue(Demand demand) {
            return called("PreEnqueue");
        }

        @Override
        public int compare(Demand first, Demand second) {
            return called("QueueSort").code().ordinal();
        }

        @Override
        public Status filter(Demand demand, Host host) {
            return called("Filter");
        }

        @Override
        public Status postFilter(Demand demand, List<Host> hosts, Consumer<Resident> victims) {
            called("PostFilter");
            return Status.unresolvable("no opinion");
        }

        @Override
        public int score(Demand demand, Host host) {
            return called("Score").code().ordinal();
        }

        @Override
        public Status reserve(Demand demand, Host host) {
            return called("Reserve");
        }

        @Override
        public void unreserve(Demand demand, Host host) {
            called("Unreserve");
        }

        @Override
        public CompletionStage<Status> bind(Demand demand, Host host) {
            return CompletableFuture.completedFuture(called("Bind"));
        }

        private Status called(String point) {
            calls.merge(point, 1L, Long::sum);
            if (point.equals(failAt)) {
                failAt = "";
                throw new IllegalStateException("broken");
            }
            return Status.success();
        }
    }
}
