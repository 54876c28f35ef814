package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest.Reply;
import io.grpc.Status;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Full queues and buffers, deadlines, callers that leave, and shutdown. */
class LimitsTest extends ServerTestBase {
    @Test
    void aFullQueueRefusesAtOnceAndOnlyItsOwnModel() {
        server.withBlocker()
                .with("m", Models.times(2), "max_queue: 2")
                .with("other", Models.times(3))
                .start()
                .load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1), row(2));

        assertRefused(server.rest.infer("m", row(3)), 503, "max_queue (2)");
        queued.addAll(server.enqueue("other", row(1)));
        stall.open();

        assertThat(queued).map(reply -> reply.join().data()).containsExactly("[2.0]", "[4.0]", "[3.0]");
    }

    @Test
    void theWaitForALoadIsBoundedToo() {
        server.runtime.holdLoads("m");
        server.with("m", Models.times(2), "max_queue: 1", "timeout: 1s").start();
        List<CompletableFuture<Reply>> waiting = server.enqueue("m", row(1));

        assertRefused(server.rest.infer("m", row(2)), 503, "max_queue (1)");
        server.timers.advance(Duration.ofSeconds(1));
        assertRefused(waiting.get(0).join(), 504, "1s passed in the stage load_wait");
    }

    @Test
    void fullBuffersRefuseAtOnceOnBothProtocolsAndThenRecover() {
        server.maxBuffered = 64 << 10;
        server.runtime.holdLoads("cold");
        server.with("cold", Models.times(1)).with("m", Models.times(1)).start();
        String large = row(1) + " ".repeat(40_000);
        List<CompletableFuture<Reply>> holder = server.enqueue("cold", large);

        assertRefused(server.rest.infer("m", large), 503, "--max-buffered (64k)");
        GrpcRequests.assertFails(
                () -> server.grpc().modelInfer(GrpcRequests.raw("m", floats("x", shape(1, 10_000), new float[10_000]))),
                Status.Code.UNAVAILABLE,
                "--max-buffered");

        server.runtime.openAll();
        assertThat(holder.get(0).join().status()).isEqualTo(200);
        assertThat(server.rest.infer("m", large).status()).isEqualTo(200);
        assertThat(server.requests("rejected")).isEqualTo(2);
    }

    @Test
    void aReplyIsHeldAgainstTheBudgetUntilItIsRead() throws IOException {
        server.with("m", expandingTo(8_000_000)).start();
        try (RawHttp neverReads = server.connect()) {
            neverReads.send(RawHttp.request("m", row(1)));
            Await.value(() -> server.requests("ok"), 1.0);

            assertThat(server.ops.scrape().value("glasshive_buffered_bytes")).isGreaterThan(32e6);
        }
    }

    @Test
    void anOversizedOutputFailsItsOwnRequest() {
        server.maxBuffered = 64 << 10;
        server.with("m", expandingTo(100_000)).start();

        assertRefused(server.rest.infer("m", row(1)), 500, "output 'y'", "over the limit");
    }

    @Test
    void aReplyThatCanNeverFitIsNotToldToTryAgain() {
        server.maxBuffered = 64 << 10;
        server.with("m", expandingTo(12_000)).start();

        assertRefused(server.rest.infer("m", row(1)), 503, "more than all of --max-buffered");
    }

    @Test
    void largeOutputsMakeForSmallBatches() {
        server.withBlocker().with("m", expandingTo(1_500_000), "batching: on").start();
        String binary = row(1).replaceFirst("\\{", json("{'parameters':{'binary_data_output':true},"));
        server.rest.infer("m", binary);

        server.together("m", binary, binary, binary, binary);

        assertThat(server.runtime.takeRuns("m")).containsExactly(1L, 2L, 2L);
    }

    @Test
    void theSizeLimitHoldsAfterInflating() throws IOException {
        server.maxRequestSize = 64 << 10;
        ByteArrayOutputStream bomb = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bomb)) {
            out.write(new byte[10 << 20]);
        }

        Reply reply = server.with("m", Models.times(1))
                .start()
                .rest
                .post("/v2/models/m/infer", bomb.toByteArray(), "Content-Encoding", "gzip");

        assertRefused(reply, 413, "--max-request-size (64k)");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRequestWhoseDeadlinePassedNeverRuns(boolean alarmOnTime) {
        server.withBlocker().with("m", Models.times(2), "timeout: 2s").start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1));

        if (alarmOnTime) {
            server.timers.advance(Duration.ofSeconds(2));
            queued.get(0).join();
        } else {
            server.timers.advanceWithoutAlarms(Duration.ofSeconds(2));
        }
        stall.open();

        assertRefused(queued.get(0).join(), 504, "2s passed in the stage batch_queue");
        assertThat(server.runtime.takeRuns("m")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"true, '[2, 1]'", "false, '[1, 2]'"})
    void aRequestThatIsNearlyOutOfTimeGivesWayOnceAnotherHasExpired(boolean expiry, String order) {
        server.withBlocker()
                .with("m", Models.times(2), "timeout: 10s", "batching: off")
                .start()
                .load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1));
        server.timers.advance(Duration.ofSeconds(7));
        if (expiry) {
            CompletableFuture<Reply> hurried = server.enqueue("m", TritonRepositoryTest.with("'timeout':5", row(1)))
                    .get(0);
            server.timers.advance(Duration.ofMillis(1));
            assertRefused(hurried.join(), 504, "5us");
        }
        server.timers.advance(Duration.ofSeconds(1));
        queued.addAll(server.enqueue("m", input(FP32, "[2,1]", "[1,2]")));

        stall.open();

        assertThat(queued).allMatch(reply -> reply.join().status() == 200);
        assertThat(server.runtime.takeRuns("m")).hasToString(order);
    }

    @Test
    void aDeadlineDuringTheRunAnswersAtOnceAndCountsOnce() {
        Gate run = server.runtime.holdRuns("m");
        CompletableFuture<Reply> reply =
                server.with("m", Models.times(2)).start().rest.inferLater("m", row(1));
        run.awaitArrivals(1);

        server.timers.advance(Duration.ofSeconds(60));
        assertRefused(reply.join(), 504, "stage compute");
        run.open();
        server.rest.infer("m", row(1));

        assertThat(server.ops.scrape().tally("glasshive_requests_total", "outcome"))
                .isEqualTo(Map.of("deadline", 1.0, "ok", 1.0));
    }

    @Test
    void aRequestWhoseCallerLeftNeverRuns() throws IOException {
        server.withBlocker().with("m", Models.times(2)).start().load("m");
        Gate stall = server.stall();
        Future<?> call = GRPCInferenceServiceGrpc.newFutureStub(server.channel).modelInfer(GrpcRequests.row("m", 1));
        try (RawHttp connection = server.connect()) {
            connection.send(RawHttp.request("m", row(1)));
            Await.value(() -> server.depth("m"), 2.0);
        }
        call.cancel(true);

        Await.value(() -> server.requests("cancelled"), 2.0);
        assertThat(server.depth("m")).isZero();
        stall.open();
        server.settle();
        assertThat(server.runtime.takeRuns("m")).isEmpty();
    }

    @Test
    void aGrpcCallersDeadlineShortensTheServers() {
        server.withBlocker().with("m", Models.times(2)).start().load("m");
        server.stall();
        Future<?> call = GRPCInferenceServiceGrpc.newFutureStub(server.channel)
                .withDeadlineAfter(Duration.ofSeconds(50))
                .modelInfer(GrpcRequests.row("m", 1));
        Await.value(() -> server.depth("m"), 1.0);

        server.timers.advance(Duration.ofMillis(49_980));

        assertThatThrownBy(call::get).hasMessageContainingAll("DEADLINE_EXCEEDED", "batch_queue");
        assertThat(server.requests("deadline")).isOne();
    }

    @Test
    void drainingDropsReadinessAndFinishesWhatWasAccepted() {
        server.withBlocker()
                .with("m", Models.times(2), "max_batch_delay: 20s")
                .start()
                .load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> accepted = server.enqueue("m", row(1));

        CompletableFuture<?> drained = server.running.drain();

        assertRefused(server.rest.get("/v2/health/ready"), 400, "shutting down");
        assertRefused(server.rest.infer("m", row(2)), 503, "shutting down");
        assertThat(server.rest.get("/v2/health/live").status()).isEqualTo(200);
        assertThat(drained).isNotDone();
        stall.open();
        assertThat(accepted.get(0).join().data()).isEqualTo("[2.0]");
        drained.join();
    }

    private static OnnxGraph expandingTo(long width) {
        return Models.rows().weights(longs("size", shape(2), 1, width)).node("Expand", "x size", "y");
    }
}
