package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Produces each cause on a real server, by advancing its clock while a request is held in the stage in question. */
class ExplainTest extends ServerTestBase {
    private static final Duration SLOW = Duration.ofMillis(100);
    private static final int ENOUGH_REQUESTS = 12;

    @Test
    void itSaysWhenThereAreTooFewSamplesAndWhenNothingIsWrong() {
        Gate load = server.runtime.holdLoads("m");
        server.with("m", Models.times(2)).start();
        List<CompletableFuture<Reply>> first = server.enqueue("m", row(1), row(2), row(3), row(4));
        advanceAndOpen(load, first);
        assertThat(server.report("m").path("summary").asText()).startsWith("Too few samples to say: 4 requests");

        IntStream.range(0, ENOUGH_REQUESTS).forEach(i -> server.rest.infer("m", row(i)));

        assertThat(causes("m")).isEmpty();
        assertThat(server.report("m").path("summary").asText())
                .startsWith("Nothing is wrong")
                .endsWith("Its first load held up 4 requests, by 100 ms.");
    }

    @Test
    void itsOwnComputeWithNowAgainstBefore() {
        server.with("m", Models.times(2)).start();
        IntStream.range(0, 20).forEach(i -> server.rest.infer("m", row(i)));
        server.timers.advance(Duration.ofMinutes(10));

        for (int i = 0; i < ENOUGH_REQUESTS; i++) {
            Gate run = server.runtime.holdRuns("m");
            CompletableFuture<Reply> reply =
                    server.rest.inferLater("m", row(i).replaceFirst("\\{", "{\"id\":\"slow\","));
            run.awaitArrivals(1);
            advanceAndOpen(run, List.of(reply));
        }

        assertThat(causes("m")).containsExactly("compute");
        JsonNode recent = server.report("m").path("recent");
        assertThat(List.of(
                        recent.at("/now/requests").asInt(),
                        recent.at("/before/requests").asInt()))
                .containsExactly(ENOUGH_REQUESTS, 20);
        assertThat(recent.at("/now/p50_seconds").asDouble()).isBetween(0.094, 0.106);
        assertThat(recent.at("/before/p99_seconds").asDouble()).isLessThan(0.001);
        assertThat(recent.at("/slowest_requests/0/id").asText()).isEqualTo("slow");
        assertThat(evidence("m")).contains("12 requests", "100% of their time, 100 ms each");
    }

    @Test
    void evictedAndByWhom() {
        server.memory = 150L << 30;
        server.with("m", Models.times(2), "memory: 100g")
                .with("rival", Models.times(2), "memory: 100g")
                .start();

        for (int i = 0; i < ENOUGH_REQUESTS; i++) {
            Gate load = server.runtime.holdLoads("m");
            CompletableFuture<Reply> reply = server.rest.inferLater("m", row(i));
            load.awaitArrivals(1);
            advanceAndOpen(load, List.of(reply));
            server.rest.infer("rival", row(i));
        }

        assertThat(causes("m")).containsExactly("evicted");
        assertThat(server.state("m")).isEqualTo("cold");
        assertThat(server.report("m").path("summary").asText()).endsWith("to make room for 'rival'.");
        assertThat(evidence("m")).contains("reloaded 11 times");
    }

    @Test
    void queuedBehindANamedNeighbourThoughItsRequestsRunOneByOneAfterwards() {
        server.withBlocker()
                .with("m", Models.times(2), "batching: off")
                .with("bystander", Models.times(2))
                .start()
                .load("m");
        server.rest.infer("bystander", row(1));

        advanceAndOpen(server.stall(), server.enqueue("m", rows()));

        assertThat(causes("m")).containsExactly("neighbour");
        assertThat(server.report("m").path("summary").asText()).contains("its neighbour 'blocker'");
    }

    @Test
    void aModelAtItsMaxConcurrencyBlamesNoNeighbourThatRunsMeanwhile() {
        server.threads = 2;
        server.withBlocker()
                .with("m", Models.times(2), "batching: off", "max_concurrency: 1")
                .start();
        Gate own = server.runtime.holdRuns("m");
        server.rest.inferLater("m", row(1));
        own.awaitArrivals(1);
        List<CompletableFuture<Reply>> waiting = server.enqueue("m", rows());
        Gate neighbour = server.stall();
        server.timers.advance(Duration.ofSeconds(1));
        assertThat(causes("m")).containsExactly("backlog");

        neighbour.open();
        Await.value(() -> server.requests("ok"), 1.0);
        advanceAndOpen(own, waiting);

        assertThat(causes("m")).containsExactly("backlog");
        assertThat(server.report("m").path("causes").toString()).contains("its max_concurrency of 1");
    }

    @Test
    void requestsThatExpireBehindANeighbourThatIsStillRunningNameIt() {
        server.withBlocker()
                .with("m", Models.times(2), "timeout: 100ms")
                .start()
                .load("m");

        server.stall();
        List<CompletableFuture<Reply>> replies = server.enqueue("m", rows());
        server.timers.advance(SLOW);

        assertThat(replies).allMatch(reply -> reply.join().status() == 504);
        assertThat(causes("m")).containsExactly("neighbour", "deadlines");
        assertThat(evidence("m")).contains("mostly 'blocker'");
    }

    @Test
    void theNeighbourIsOneThatRanInTheWindow() {
        server.withBlocker()
                .with("m", Models.times(2))
                .with("later", Models.times(2))
                .start()
                .load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> early = server.enqueue("m", rows());
        server.timers.advance(Duration.ofMillis(300));
        advanceAndOpen(stall, early);
        server.timers.advance(Duration.ofMinutes(10));

        Gate run = server.runtime.holdRuns("later");
        server.rest.inferLater("later", row(1));
        run.awaitArrivals(1);
        advanceAndOpen(run, server.enqueue("m", rows()));

        assertThat(server.report("m").path("summary").asText()).contains("'later'");
    }

    @Test
    void aRunWhoseRequestHasExpiredStillCountsAsComputeAndAsWhatOthersWaitFor() {
        server.with("hog", Models.times(2), "timeout: 100ms")
                .with("m", Models.times(2))
                .start()
                .load("m");
        Gate run = server.runtime.holdRuns("hog");
        server.rest.inferLater("hog", row(1));
        run.awaitArrivals(1);
        List<CompletableFuture<Reply>> waiting = server.enqueue("m", row(1));

        server.timers.advance(Duration.ofSeconds(2));
        assertThat(server.report("m").path("summary").asText()).contains("its neighbour 'hog'");

        advanceAndOpen(run, waiting);
        assertThat(server.ops
                        .get("/api/v1/models?by=compute")
                        .json()
                        .at("/models/0/compute_seconds")
                        .asDouble())
                .isBetween(2.0, 2.2);
    }

    @Test
    void itsOwnBacklog() {
        server.with("m", Models.times(2), "batching: off")
                .with("bystander", Models.times(2))
                .start()
                .load("m");
        server.rest.infer("bystander", row(1));
        Gate run = server.runtime.holdRuns("m");
        server.rest.inferLater("m", row(0));
        run.awaitArrivals(1);

        advanceAndOpen(run, server.enqueue("m", rows()));

        assertThat(causes("m")).containsExactly("backlog");
        assertThat(evidence("m")).contains("Batching is off");
        assertThat(server.report("m").at("/causes/0").toString())
                .contains("Let it be batched")
                .doesNotContain("max_batch_rows");
    }

    @Test
    void theBatchDelay() {
        server.with("m", Models.times(2), "batching: on", "max_batch_delay: 100ms")
                .start()
                .load("m");

        advanceAndOpen(new Gate(), server.enqueue("m", rows()));

        assertThat(causes("m")).containsExactly("batch_delay");
    }

    @ParameterizedTest
    @CsvSource({"100000, large_payloads", "0, overhead"})
    void timeOutsideTheModelIsAttributedToPayloadsOnlyIfTheyAreLarge(int padding, String cause) throws IOException {
        server.with("m", Models.times(2)).start().load("m");
        String body = row(1) + " ".repeat(padding);

        try (RawHttp connection = server.connect()) {
            for (int i = 0; i < ENOUGH_REQUESTS; i++) {
                connection
                        .send(RawHttp.head("m", "Expect: 100-continue", "Content-Length: " + body.length()))
                        .readHead();
                server.timers.advance(SLOW);
                assertThat(connection.send(body).readReply()).contains("[2.0]");
            }
        }

        assertThat(causes("m")).containsExactly(cause);
    }

    @Test
    void invalidRequestsAndRuntimeErrorsWithTheirLastError() {
        server.with("m", Models.lookup()).start();

        // A fraction cannot be converted to the model's integers.
        IntStream.range(0, 3).forEach(i -> server.rest.infer("m", row(i + 0.5)));
        server.rest.infer("m", WorkersTestBase.longs(7));

        assertThat(causes("m")).containsExactly("invalid_requests", "runtime_errors");
        assertThat(server.report("m").path("verdict").asText()).isEqualTo("failing");
        assertThat(evidence("m")).startsWith("3 of 4 requests were invalid").contains("INT64");
    }

    @Test
    void aModelThatCannotServeNeedsNoSamples() {
        server.withFile("junk/model.onnx", "junk")
                .with("huge", Models.times(2), "memory: 2t")
                .with("out", Models.times(2))
                .start();
        Stream.of("junk", "huge").forEach(server::load);
        server.unload("out");

        assertThat(Stream.of("junk", "huge", "out").map(this::causes))
                .containsExactly(List.of("load_failed"), List.of("unplaceable"), List.of("unloaded"));
        assertThat(evidence("junk") + evidence("huge")).contains("not an ONNX model", "--memory is 1t");
    }

    @Test
    void aQueueThatIsStuckShowsBeforeAnyRequestHasEnded() {
        server.runtime.holdLoads("m");
        server.with("m", Models.times(2)).start().enqueue("m", row(1));

        server.timers.advance(Duration.ofSeconds(3));

        assertThat(causes("m")).containsExactly("slow_load");
        assertThat(evidence("m")).contains("the oldest for 3.00 s");
    }

    @Test
    void aReportKeepsItsFieldsInOrderWithItsNullsAndNoEmptyTexts() {
        server.with("m", Models.times(2)).start().rest.infer("m", "{");

        JsonNode report = server.report("m");
        assertThat(String.join(" ", fields(report)))
                .isEqualTo(
                        "name state runtime named workers memory_bytes placement batching requests stage_seconds "
                                + "slowest_stage verdict summary causes recent versions history default_version objective served incidents");
        assertThat(fields(report.at("/causes/0"))).containsExactly("cause", "summary", "evidence", "advice");
        assertThat(fields(report.at("/recent/failed_requests/0"))).containsExactly("time", "id", "outcome", "error");
    }

    private static List<String> fields(JsonNode object) {
        return object.propertyStream().map(Map.Entry::getKey).toList();
    }

    private static String[] rows() {
        return IntStream.range(0, ENOUGH_REQUESTS).mapToObj(TestServer::row).toArray(String[]::new);
    }

    private void advanceAndOpen(Gate gate, List<CompletableFuture<Reply>> replies) {
        server.timers.advance(SLOW);
        gate.open();
        assertThat(replies).allMatch(reply -> reply.join().status() == 200);
    }

    private List<String> causes(String model) {
        return server.report(model).path("causes").findValuesAsText("cause");
    }

    private String evidence(String model) {
        return server.report(model).at("/causes/0/evidence").asText();
    }
}
