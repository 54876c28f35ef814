package dev.glasshive.server;

import static dev.glasshive.testing.Tensors.longs;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A model really crashes its worker, and only the guilty input or model pays. {@link Traffic} checks every answer. */
class WorkerBlameTest extends WorkersTestBase {
    private static final long POISON = Long.MIN_VALUE;

    @Test
    void aSlowLoadThatMeetsACrashHoldsUpNeitherTheBlameNorOtherModels() throws Exception {
        server.with("div", Models.negating()).with("slow", Models.times(3));
        set("slow", "hold-load");
        start(1);
        CompletableFuture<Rest.Reply> slow = server.rest.inferLater("slow", TestServer.row(1));
        awaitHeld("slow", 1);

        assertRefused(server.rest.infer("div", longs(POISON)), 503, "with this input");
        awaitHeld("slow", 2);
        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");

        unset("slow", "hold-load");
        assertThat(slow.join().data()).isEqualTo("[3.0]");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void onlyTheRequestThatCrashesAWorkerFailsAndItsPayloadIsRefused(int workers) throws Exception {
        server.threads = 2;
        server.with(
                "div",
                Models.negating(),
                "batching: on",
                "max_batch_rows: 5",
                "max_batch_delay: 20s",
                "replicas: " + workers);
        start(workers);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            traffic.flow();
            List<Rest.Reply> replies = LongStream.of(1, 2, POISON, 4, 5)
                    .mapToObj(value -> server.rest.inferLater("div", longs(value)))
                    .toList()
                    .stream()
                    .map(CompletableFuture::join)
                    .toList();

            assertRefused(replies.get(2), 503, "with this input", "crashed with SIGFPE in libonnxruntime.so");
            assertThat(data(replies)).contains("[-1]", "[-2]", "[-4]", "[-5]");
            assertRefused(server.rest.infer("div", longs(POISON)), 503, "crashed a worker", "before");
            traffic.flow();
            assertThat(Map.of("ok", traffic.finish() + 4, "worker_lost", 2.0)).isEqualTo(outcomes());
        }
        assertThat(server.log).filteredOn(line -> line.contains("is blamed")).hasSize(1);
        assertThat(server.report("div").path("state").asText()).isNotEqualTo("quarantined");
        assertThat(server.report("div").at("/causes/0").toString())
                .contains("worker_crashes", "its inputs crash its worker");
    }

    @Test
    void aQueueOfRequestsWithOneFatalInputCostsTwoCrashes() throws Exception {
        server.threads = 1;
        server.with("div", Models.negating(), "batching: off");
        set("div", "hold-load");
        start(1);
        List<CompletableFuture<Rest.Reply>> replies = Stream.generate(
                        () -> server.rest.inferLater("div", longs(POISON)))
                .limit(20)
                .toList();
        Await.until(() -> server.ops.scrape().sum("glasshive_model_batch_queue_depth"), waiting -> waiting == 20);

        unset("div", "hold-load");

        replies.forEach(reply -> assertRefused(reply.join(), 503, "crashed"));
        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");
        assertThat(restarts()).isEqualTo(2);
    }

    @Test
    void threeBlamedPayloadsQuarantineTheModelForAWhile() throws Exception {
        server.with("div", Models.negating());
        start(1);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            for (int i = 0; i < 3; i++) {
                assertRefused(server.rest.infer("div", longs(i, POISON)), 503, "with this input");
            }
            assertRefused(server.rest.infer("div", longs(1)), 503, "quarantined", "3 different inputs", "SIGFPE");
            traffic.flow();
            assertThat(Map.of("ok", traffic.finish(), "worker_lost", 3.0, "quarantined", 1.0))
                    .isEqualTo(outcomes());
        }
        assertThat(server.report("div").path("reason").asText()).contains("quarantined for 5 minutes");
        assertThat(server.rest.get("/v2/models/div/ready").status()).isEqualTo(400);

        timers.skip(Duration.ofMinutes(5));
        assertThat(server.rest.infer("div", longs(1)).data()).isEqualTo("[-1]");
        assertRefused(server.rest.infer("div", longs(0, POISON)), 503, "before");
    }

    @Test
    void runsThatAreLostWithTheirWorkerStopCountingAsUnanswered() {
        server.dialects = "mlserver";
        server.with("div", Models.negating());
        start(1);
        for (int i = 0; i < 2; i++) {
            assertRefused(server.rest.infer("div", longs(i, POISON)), 503, "with this input");
        }
        Scrape before = server.ops.scrape();

        assertThat(server.rest.infer("good", TestServer.row(1)).data()).isEqualTo("[2.0]");

        Scrape after = server.ops.scrape();
        assertThat(after.sum("parallel_request_queue_sum") - before.sum("parallel_request_queue_sum"))
                .isEqualTo(1);
        assertThat(after.sum("glasshive_worker_round_trip_seconds_count"))
                .isEqualTo(after.sum("glasshive_worker_queue_length_count"));
    }

    @Test
    void aPayloadIsBlamedThoughItsCallerCannotWaitForTheRestart() {
        server.with("div", Models.negating());
        start(1);
        server.load("div");
        set("div", "hold-load");
        CompletableFuture<Rest.Reply> reply = server.rest.inferLater("div", longs(POISON));
        awaitHeld("div", 1);
        timers.skip(Duration.ofSeconds(60));
        assertRefused(reply.join(), 504, "load_wait");
        // Longer than the model's timeout, again.
        timers.skip(Duration.ofSeconds(61));
        repository.resolve("div/hold-load").toFile().delete();

        Await.until(server.log::toString, log -> log.contains("is blamed"));
        assertRefused(server.rest.infer("div", longs(POISON)), 503, "before");
        assertThat(outcomes()).isEqualTo(Map.of("deadline", 1.0, "worker_lost", 1.0));
    }

    @Test
    void aModelThatCrashesAsItLoadsIsQuarantinedAloneUntilItIsMended() throws Exception {
        server.with("div", Models.negating()).with("bystander", Models.times(3));
        set("div", "crash-on-load");
        set("bystander", "hold-load");
        start(1);
        try (Traffic traffic = new Traffic(server.rest, "good")) {
            CompletableFuture<Rest.Reply> bystander = server.rest.inferLater("bystander", TestServer.row(1));
            awaitHeld("bystander", 1);
            CompletableFuture<Rest.Reply> guilty = server.rest.inferLater("div", longs(1));
            awaitHeld("bystander", 2);
            unset("bystander", "hold-load");

            assertRefused(guilty.join(), 503, "quarantined", "as it loads", "SIGFPE");
            assertThat(bystander.join().data()).isEqualTo("[3.0]");
            assertThat(Map.of("ok", traffic.finish() + 1, "quarantined", 1.0)).isEqualTo(outcomes());
        }
        unset("div", "crash-on-load");
        assertThat(server.load("div").status()).isEqualTo(200);
        assertThat(server.rest.infer("div", longs(1)).data()).isEqualTo("[-1]");
    }

    @Test
    void crashesThatOnlyMergedRunsCauseSwitchBatchingOff() {
        server.with("div", Models.negating(), "max_batch_rows: 2", "max_batch_delay: 20s");
        set("div", "crash-when-merged");
        start(1);
        for (int crashes = 1; crashes <= 3; crashes++) {
            assertThat(data(Stream.of(1, 2).map(value -> server.rest.inferLater("div", longs(value))).toList().stream()
                            .map(CompletableFuture::join)
                            .toList()))
                    .containsExactly("[-1]", "[-2]");
            Await.value(this::restarts, (double) crashes);
        }

        server.load("div");
        assertThat(server.report("div").at("/batching/reason").asText()).contains("3 crashes");
    }
}
