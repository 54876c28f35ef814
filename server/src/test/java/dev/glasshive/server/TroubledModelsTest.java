package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each family that an alert reads names a quiet model in trouble, although busier ones fill the budget. */
class TroubledModelsTest extends IncidentsTestBase {
    private static final String LOAD_FAILURE = "glasshive_model_last_load_failure_timestamp_seconds";
    private static final int BUSY = 10;

    @BeforeEach
    void crowd() {
        server.budget = 1800;
        IntStream.range(0, BUSY).forEach(i -> server.with("busy" + i, Models.times(1)));
    }

    @Test
    void oneThatCannotLoadIsNamedInTheNextScrape() {
        server.withFile("quiet/model.onnx", "not a model").start().load("quiet");

        assertThat(server.report("quiet").path("named").asBoolean()).isFalse();
        assertThat(server.ops.scrape().tally(LOAD_FAILURE, "model"))
                .isEqualTo(Map.of("quiet", server.timers.epochMillis() / 1e3));
        server.passIntervals(20);
        assertThat(server.ops.scrape().tally(LOAD_FAILURE, "model")).containsOnlyKeys("quiet");
        server.passIntervals(12);
        assertThat(server.ops.scrape().select(LOAD_FAILURE)).isEmpty();
    }

    @Test
    void soIsANewVersionThatCannotLoadAndIsDiscarded() {
        release("quiet", 1, Models.times(1));
        server.start().load("quiet");
        server.withFile("quiet/2/model.onnx", "not a model").load("quiet");

        assertThat(server.rest.infer("quiet", row(1)).status()).isEqualTo(200);
        assertThat(server.ops.scrape().tally(LOAD_FAILURE, "version", "model", "quiet"))
                .containsOnlyKeys("2");
    }

    @Test
    void oneWhoseFewRequestsFail() {
        server.with("quiet", Models.times(1)).start();

        passAmongTheBusy(5, () -> call("quiet", 1, "{}"));

        assertThat(server.ops.scrape().value("glasshive_model_requests_total", "model", "quiet", "outcome", "invalid"))
                .isEqualTo(1);
    }

    @Test
    void oneWhoseFewRequestsAreSlow() {
        server.with("quiet", Models.times(1)).start();

        passAmongTheBusy(5, () -> callSlowly("quiet", "quiet", 1, 1100));

        assertThat(server.ops.scrape().value("glasshive_model_request_duration_seconds_sum", "model", "quiet"))
                .isGreaterThan(1);
    }

    @Test
    void oneThatKeepsBeingEvicted() {
        server.memory = 150L << 30;
        IntStream.range(0, BUSY).forEach(i -> server.with("busy" + i, Models.times(1), "pinned: true"));
        server.with("quiet", Models.times(1), "memory: 100g")
                .with("rival", Models.times(1), "memory: 100g")
                .start();

        passAmongTheBusy(11, () -> {
            call("quiet", 1);
            call("rival", 1);
        });

        assertThat(server.ops.scrape().value("glasshive_model_evictions_total", "model", "quiet"))
                .isPositive();
    }

    @Test
    void oneWhoseOnlyRequestIsStuck() {
        server.with("quiet", Models.times(1), "timeout: 10m").start();
        passAmongTheBusy(2, () -> {});
        Gate load = server.runtime.holdLoads("quiet");
        var reply = server.rest.inferLater("quiet", row(1));
        load.awaitArrivals(1);

        server.timers.advance(Duration.ofSeconds(30));

        Await.value(
                () -> server.ops.scrape().tally("glasshive_model_batch_queue_oldest_seconds", "model"),
                Map.of("quiet", 30.0));
        load.open();
        assertThat(reply.join().status()).isEqualTo(200);
    }

    @Test
    void butNotOneThatIsWellOrHadOneBadMoment() {
        server.with("quiet", Models.times(1)).start();
        call("quiet", 3, "{}");

        passAmongTheBusy(5, () -> call("quiet", 1));

        assertThat(server.report("quiet").path("named").asBoolean()).isFalse();
    }

    /** The busy models have more requests and more failures than the quiet one, though under 5%. */
    private void passAmongTheBusy(int intervals, Runnable quiet) {
        assertThat(server.report("quiet").path("named").asBoolean()).isFalse();
        for (int interval = 0; interval < intervals; interval++) {
            for (int i = 0; i < BUSY; i++) {
                call("busy" + i, 25);
                call("busy" + i, 1, "{}");
            }
            quiet.run();
            server.passIntervals(1);
            assertThat(server.ops.scrape().samples()).hasSizeLessThanOrEqualTo(server.budget);
        }
    }
}
