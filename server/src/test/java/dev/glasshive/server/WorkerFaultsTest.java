package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.api.grpc.wire.ServerLiveRequest;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each fault strikes a real process, most of them under load. {@link Traffic} checks every answer. */
class WorkerFaultsTest extends WorkersTestBase {
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void killingWorkersCostsNothingButTimeAndNoCounterFalls(int workers) throws Exception {
        start(workers);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            for (int round = 1; round <= 3; round++) {
                traffic.flow();
                int holder = server.report("good").at("/workers/0").asInt();
                long pid = pid(holder);
                Scrape before = Await.until(server.ops::scrape, scrape -> scrape.sum("scripted_rows_total") > 0);
                signal("KILL", pid);
                Await.until(() -> pid(holder), replacement -> replacement != pid);
                assertNoCounterFell(before, server.ops.scrape());
            }
            traffic.flow();
            assertThat(Map.of("ok", traffic.finish())).isEqualTo(outcomes());
        }
        assertThat(restarts()).isEqualTo(3);
        assertThat(server.log.toString()).contains("was killed by SIGKILL").doesNotContain("blamed", "switched off");
    }

    @Test
    void requestsThatArriveWhileADeadWorkersManyModelsAreNotifiedAreAllAnswered() throws Exception {
        server.threads = 32;
        IntStream.range(0, 300).forEach(i -> server.with("m" + i, Models.times(2), "pinned: true"));
        start(1);
        Await.value(() -> server.rest.get("/v2/health/ready").status(), 200);

        // This model loads last, so it is the last to be notified of the death.
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            traffic.flow();
            signal("KILL", pid(0));
            Await.value(this::restarts, 1.0);
            traffic.flow();
            assertThat(Map.of("ok", traffic.finish())).isEqualTo(outcomes());
        }
    }

    @Test
    void aRequestThatIsAloneWhenItsWorkerIsKilledIsNotBlamed() throws Exception {
        start(1);
        set("good", "hold");
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("good", TestServer.row(1));
        for (int kills = 1; kills <= 3; kills++) {
            awaitHeld("good", kills);
            signal(kills == 1 ? "TERM" : "KILL", pid(0));
        }
        awaitHeld("good", 4);
        unset("good", "hold");

        assertThat(reply.join().data()).isEqualTo("[2.0]");
    }

    @Test
    void aRequestThatMeetsKillAfterKillIsGivenUpAndItsInputNotBlamed() throws Exception {
        start(1);
        set("good", "hold");
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("good", TestServer.row(1));

        for (int kills = 1; kills <= 4; kills++) {
            awaitHeld("good", kills);
            signal("KILL", pid(0));
        }

        assertRefused(reply.join(), 503, "is given up", "SIGKILL");
        unset("good", "hold");
        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
    }

    @Test
    void aLoadThatNeverEndsFailsAndCostsItsWorker() {
        server.with("stuck", Models.times(3), "timeout: 1h");
        set("stuck", "hold-load");
        start(1);
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("stuck", TestServer.row(1));
        awaitHeld("stuck", 1);

        timers.skip(Duration.ofMinutes(10));

        assertRefused(reply.join(), 503, "took more than");
        Await.value(this::restarts, 1.0);
        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
    }

    @Test
    void aHungWorkerHoldsUpNoScrapeAndIsReplaced() throws Exception {
        grace = Duration.ofSeconds(3);
        // A check's run has no requests. If it held the only slot, they would all wait in the model's queue instead.
        server.withFile("good/model.yaml", "batching: on");
        start(1);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            traffic.flow();
            long pid = pid(0);
            signal("STOP", pid);
            Await.until(
                    () -> server.ops.scrape().value("glasshive_worker_queue_oldest_seconds"), oldest -> oldest > 0.5);
            Await.until(() -> pid(0), replacement -> replacement != pid);
            traffic.flow();
            assertThat(Map.of("ok", traffic.finish())).isEqualTo(outcomes());
        }
        assertThat(worker(0).path("last_exit").asText()).contains("hung");
    }

    @Test
    void onlyTheModelsOwnTimeoutCostsAWorker() throws Exception {
        server.threads = 2;
        server.with("stuck", Models.times(3), "timeout: 1h");
        start(1);
        server.load("stuck");
        set("stuck", "hold");
        // Connecting must not use up the deadline, or the run would never start.
        server.grpc().serverLive(ServerLiveRequest.getDefaultInstance());
        assertThatThrownBy(() ->
                        server.grpc().withDeadlineAfter(3, TimeUnit.SECONDS).modelInfer(GrpcRequests.row("stuck", 1)))
                .hasMessageContaining("DEADLINE_EXCEEDED");
        awaitHeld("stuck", 1);
        awaitHeartbeats(2);
        timers.skip(Duration.ofMinutes(59));
        awaitHeartbeats(2);
        assertThat(restarts()).isZero();

        timers.skip(Duration.ofMinutes(2));
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            Await.value(this::restarts, 1.0);
            traffic.flow();
            assertThat(traffic.finish()).isEqualTo(server.requests("ok"));
        }
        assertThat(worker(0).path("last_exit").asText()).contains("model 'stuck'", "timeout of 1h");
        assertThat(server.log.toString()).doesNotContain("blamed");
    }

    @Test
    void aPinnedModelComesBackByItselfAndAnotherGoesCold() throws Exception {
        server.with("pinned", Models.times(3), "pinned: true");
        start(1);
        server.load("good");
        signal("KILL", pid(0));

        Await.value(() -> server.ops.scrape().value("glasshive_model_loads_total", "model", "pinned"), 2.0);
        assertThat(server.report("good").path("state").asText()).isEqualTo("cold");
        Await.value(() -> server.ops.scrape().value("glasshive_models_loaded"), 1.0);
        assertThat(server.report("good").path("causes")).isEmpty();
        server.rest.infer("good", TestServer.row(1));
        assertThat(server.report("good").at("/causes/0").toString())
                .contains("worker_crashes", "None of its own inputs", "SIGKILL");
    }

    @Test
    void aRequestIsNotRunOnAModelThatChangedItsSignatureMeanwhile() throws Exception {
        start(1);
        set("good", "hold");
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("good", TestServer.row(1));
        awaitHeld("good", 1);
        server.with("good", Models.lookup());
        signal("KILL", pid(0));

        assertRefused(reply.join(), 503, "changed its inputs or outputs");
    }

    /** Each heartbeat shows as a rise in the worker's CPU time, because a blocked run keeps polling. */
    private void awaitHeartbeats(int count) {
        for (int i = 0; i < count; i++) {
            double before = worker(0).path("cpu_seconds").asDouble();
            Await.until(() -> worker(0).path("cpu_seconds").asDouble(), cpu -> cpu > before);
        }
    }

    private static void assertNoCounterFell(Scrape before, Scrape after) {
        Map<List<Object>, Double> later = after.samples().stream()
                .collect(Collectors.toMap(sample -> List.of(sample.name(), sample.labels()), Scrape.Sample::value));
        assertThat(before.samples())
                .filteredOn(sample -> sample.name().matches("(glasshive|scripted)_.*_(total|count|sum|bucket)"))
                .allSatisfy(sample -> assertThat(later.get(List.of(sample.name(), sample.labels())))
                        .as("%s", sample)
                        .isGreaterThanOrEqualTo(sample.value()));
    }
}
