package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.scheduler.HostState;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The sizes are given, and far above anything that is measured in this process. */
class ResidencyTest extends ServerTestBase {
    private static final String SIZE = "memory: 100g";
    private static final double BYTES = 100L << 30;

    @BeforeEach
    void makeRoomForTwo() {
        server.memory = 250L << 30;
        server.threads = 4;
    }

    @Test
    void theLeastRecentlyUsedGoesAndKeepsItsCounts() {
        startWith("a", "b", "c");
        use("a", "b", "a", "c");

        assertThat(states("a", "b", "c")).containsExactly("loaded", "cold", "loaded");
        assertThat(server.runtime.inMemory()).isEqualTo(2);
        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_model_evictions_total", "model")).isEqualTo(Map.of("b", 1.0));
        assertThat(scrape.tally("glasshive_model_memory_bytes", "model")).isEqualTo(Map.of("a", BYTES, "c", BYTES));
        assertThat(scrape.value("glasshive_memory_used_bytes")).isBetween(2 * BYTES, 2.1 * BYTES);
        assertThat(scrape.value("glasshive_memory_capacity_bytes")).isEqualTo(2.5 * BYTES);
        assertThat(scrape.value("glasshive_age_at_eviction_seconds_sum")).isEqualTo(0.002);

        use("b");
        assertThat(server.history("b")).containsExactly("placed", "loaded", "evicted c", "placed", "loaded");
        assertThat(server.ops.scrape().value("glasshive_model_requests_total", "model", "b", "outcome", "ok"))
                .isEqualTo(2);
        assertThat(server.report("b").at("/requests/ok").asInt()).isEqualTo(2);
    }

    @Test
    void aModelInSteadyUseStaysWhileManyColdOnesAreCalledAtOnce() {
        List<String> cold = IntStream.range(0, 60).mapToObj(i -> "m" + i).toList();
        server.with("steady", Models.times(2), SIZE);
        startWith(cold.toArray(String[]::new));
        use("steady");
        server.timers.advance(Duration.ofSeconds(1));
        use("steady");

        List<CompletableFuture<Reply>> replies =
                cold.stream().map(name -> server.rest.inferLater(name, row(1))).toList();

        Await.value(
                () -> {
                    use("steady");
                    return replies.stream().allMatch(CompletableFuture::isDone);
                },
                true);
        assertThat(replies).allMatch(reply -> reply.join().status() == 200);
        assertThat(server.history("steady")).containsExactly("placed", "loaded");
    }

    @Test
    void slowLoadsLeaveThreadsForAQuickOne() {
        List<String> slow = List.of("a", "b", "c", "d");
        slow.forEach(name -> server.with(name, Models.times(2)));
        List<Gate> gates = slow.stream().map(server.runtime::holdLoads).toList();
        server.with("quick", Models.times(2)).start();
        List<CompletableFuture<Reply>> replies =
                slow.stream().map(name -> server.rest.inferLater(name, row(1))).toList();
        gates.forEach(gate -> gate.awaitArrivals(1));

        server.timers.advance(HostState.SLOW_LOAD);

        use("quick");
        gates.forEach(Gate::open);
        assertThat(replies).allMatch(reply -> reply.join().status() == 200);
    }

    @Test
    void aPinnedModelStays() {
        server.with("pin", Models.times(2), SIZE, "pinned: true");
        startWith("a", "b");
        Await.value(() -> server.state("pin"), "loaded");

        use("a", "b", "a");

        assertThat(states("pin", "a", "b")).containsExactly("loaded", "loaded", "cold");
    }

    @Test
    void aPinCanBeTakenOffAModelThatDoesNotFitTwice() {
        server.with("m", Models.times(2), "memory: 200g", "pinned: true").start();
        Await.value(() -> server.state("m"), "loaded");

        assertThat(server.withFile("m/model.yaml", "memory: 200g").load("m").status())
                .isEqualTo(200);
    }

    @Test
    void aLoadWaitsForModelsInUseAndSaysWhy() {
        startWith("a", "b", "c");
        Gate first = server.runtime.holdRuns("a");
        Gate second = server.runtime.holdRuns("b");
        List<CompletableFuture<Reply>> replies =
                new ArrayList<>(List.of(server.rest.inferLater("a", row(1)), server.rest.inferLater("b", row(1))));
        first.awaitArrivals(1);
        second.awaitArrivals(1);

        replies.add(server.rest.inferLater("c", row(1)));
        Await.value(() -> server.report("c").at("/placement/0/queue").asText(), "unschedulable");
        assertThat(server.report("c").at("/placement/0/reasons").findValuesAsText("plugin"))
                .containsExactly("lru_preemption", "memory_fit");
        assertThat(server.ops.scrape().tally("glasshive_scheduler_pending_models", "queue"))
                .isEqualTo(Map.of("unschedulable", 1.0));

        second.open();
        assertThat(replies.get(2).join().data()).isEqualTo("[2.0]");
        assertThat(states("a", "b")).containsExactly("loaded", "cold");
        first.open();
        assertThat(replies).allMatch(reply -> reply.join().status() == 200);
    }

    @Test
    void aModelThatIsNeverIdleFinishesItsRequestsAndThenMakesRoom() {
        server.memory = 150L << 30;
        startWith("busy", "other");
        Gate running = server.runtime.holdRuns("busy");
        CompletableFuture<Reply> held = server.rest.inferLater("busy", row(1));
        running.awaitArrivals(1);
        CompletableFuture<Reply> waiting = server.rest.inferLater("other", row(2));
        Await.value(
                () -> server.timers.hasAlarmIn(Duration.ofSeconds(1))
                        && server.report("other")
                                .at("/placement/0/queue")
                                .asText()
                                .equals("unschedulable"),
                true);

        Await.value(
                () -> {
                    server.timers.advance(Duration.ofSeconds(1));
                    return server.state("busy");
                },
                "cold");
        assertThat(server.runtime.loads()).containsExactly("busy");
        assertThat(server.runtime.inMemory()).isOne();

        running.open();
        assertThat(data(List.of(held.join(), waiting.join()))).containsExactly("[2.0]", "[4.0]");
    }

    @Test
    void aModelThatCanNeverFitIsRefusedWithBothFiguresAndEvictsNothing() {
        server.with("huge", Models.times(2), "memory: 300g");
        startWith("a");
        use("a");

        assertRefused(server.rest.infer("huge", row(1)), 503, "needs 300g", "--memory is 250g");

        assertThat(states("a", "huge")).containsExactly("loaded", "unplaceable");
        assertThat(server.requests("unplaceable")).isOne();
        assertThat(server.report("huge").at("/placement/0/reasons/0/plugin").asText())
                .isEqualTo("memory_fit");
    }

    @Test
    void externalDataCounts() {
        server.memory = 1 << 20;
        server.with(
                        "m",
                        Models.rows()
                                .externalWeights(floats("w", shape(1 << 18), new float[1 << 18]), "w.bin")
                                .node("Mul", "x w", "y"))
                .start();

        assertRefused(server.rest.infer("m", row(1)), 503, "needs 1.8m", "--memory is 1m");
    }

    @Test
    void aModelIsNotRefusedForWantOfRoomForItsPeak() {
        server.memory = (100L << 30) + (2 << 20);
        server.with("pin", Models.times(2), SIZE, "pinned: true")
                .with("m", Models.times(2).weights(floats("spare", shape(1 << 18), new float[1 << 18])))
                .start();
        Await.value(() -> server.state("pin"), "loaded");

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.ops.scrape().tally("glasshive_scheduler_attempts_total", "result"))
                .containsKey("unschedulable");
    }

    @Test
    void pinnedModelsThatDoNotFitOrHaveATypoKeepTheServerUnready() {
        server.retrying = true;
        server.with("huge", Models.times(2), "memory: 300g", "pinned: true")
                .with("typo", Models.times(2), "pinned: true", "replica: 2")
                .start();

        Await.value(() -> states("huge", "typo"), List.of("unplaceable", "load_failed"));
        assertRefused(server.rest.get("/v2/health/ready"), 400, "'huge', 'typo'");
    }

    @Test
    void aFailedLoadIsTriedAgainAfterPausesThatGrow() {
        server.withFile("m/model.onnx", "junk").start();
        List<Double> failures = new ArrayList<>();

        for (int second = 0; second <= 6; second++) {
            assertRefused(server.rest.infer("m", row(1)), 503, "not an ONNX model");
            failures.add(server.ops.scrape().sum("glasshive_model_load_failures_total"));
            server.timers.advance(Duration.ofSeconds(1));
        }
        assertThat(failures).containsExactly(1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 3.0);

        server.with("m", Models.times(2)).timers.advance(Duration.ofSeconds(8));
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
    }

    @Test
    void aPinnedModelIsTriedAgainUnasked() {
        server.withFile("m/model.onnx", "junk")
                .withFile("m/model.yaml", "pinned: true")
                .start();
        Await.value(() -> server.state("m"), "load_failed");

        server.with("m", Models.times(2)).timers.advance(Duration.ofSeconds(2));

        Await.value(() -> server.rest.get("/v2/health/ready").status(), 200);
    }

    @Test
    void aFileThatChangesWhileItLoadsIsLoadedAgain() {
        Gate load = server.runtime.holdLoads("m");
        CompletableFuture<Reply> reply =
                server.with("m", Models.times(2)).start().rest.inferLater("m", row(1));
        load.awaitArrivals(1);

        server.with("m", Models.times(3).node("Identity", "x", "spare"));
        load.open();

        assertThat(reply.join().data()).isEqualTo("[3.0]");
        assertThat(server.runtime.loads()).containsExactly("m", "m");
    }

    @Test
    void manyClientsOverMoreModelsThanFitAllGetTheirAnswersWithinTheBudget() {
        IntStream.range(0, 12).forEach(i -> server.with("m" + i, Models.times(i), SIZE));
        server.start();
        Random random = new Random(1);
        List<Integer> picks = random.ints(600, 0, 12).boxed().toList();

        for (int from = 0; from < picks.size(); from += 30) {
            List<Integer> some = picks.subList(from, from + 30);
            List<CompletableFuture<Reply>> replies = some.stream()
                    .map(i -> server.rest.inferLater("m" + i, row(1)))
                    .toList();
            assertThat(replies)
                    .map(reply -> reply.join().data())
                    .isEqualTo(some.stream().map(i -> "[" + (double) i + "]").toList());
        }

        assertThat(server.runtime.mostInMemory()).isEqualTo(2);
        assertThat(server.requests("ok")).isEqualTo(600);
        assertThat(server.history("m0")).hasSize(PlacementHistory.MAX_EVENTS);
        Scrape scrape = server.ops.scrape();
        assertThat(scrape.sum("glasshive_model_loads_total") - scrape.sum("glasshive_model_evictions_total"))
                .isEqualTo(2);
    }

    private void startWith(String... models) {
        Stream.of(models).forEach(name -> server.with(name, Models.times(2), SIZE));
        server.start();
    }

    private void use(String... models) {
        for (String model : models) {
            server.timers.advance(Duration.ofMillis(1));
            assertThat(server.rest.infer(model, row(1)).data()).isEqualTo("[2.0]");
        }
    }

    private List<String> states(String... models) {
        return Stream.of(models).map(server::state).toList();
    }
}
