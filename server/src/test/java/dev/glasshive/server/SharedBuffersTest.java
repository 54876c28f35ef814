package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One model's requests, and clients that stall, leave buffers for the others. */
class SharedBuffersTest extends ServerTestBase {
    private static final String LARGE = row(1) + " ".repeat(1 << 20);

    private final List<RawHttp> connections = new ArrayList<>();

    @AfterEach
    @Override
    void closeServer() {
        for (RawHttp connection : connections) {
            assertThatNoException().isThrownBy(connection::close);
        }
        super.closeServer();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBacklogUnderMaxQueueLeavesBuffersForAnotherModel(boolean overGrpc) {
        server.maxBuffered = 16 << 20;
        server.runtime.holdLoads("slow");
        server.with("slow", Models.times(1)).with("other", Models.times(2)).start();
        ModelInferRequest large = GrpcRequests.raw("slow", floats("x", shape(1, 1 << 18), new float[1 << 18]));
        for (int sent = 1; sent <= 20; sent++) {
            if (overGrpc) {
                GRPCInferenceServiceGrpc.newFutureStub(server.channel).modelInfer(large);
            } else {
                server.rest.inferLater("slow", LARGE);
            }
            Await.value(() -> server.depth("slow") + server.requests("rejected"), (double) sent);
        }

        assertRefused(server.rest.infer("slow", LARGE), 503, "this model's", "--max-buffered (16m)");
        assertThat(server.rest.infer("other", row(1) + " ".repeat(450_000)).data())
                .isEqualTo("[2.0]");
        assertThat(server.rest.infer("other", LARGE).data()).isEqualTo("[2.0]");
    }

    @Test
    void uploadsThatStallNeverRefuseASmallRequestAndGiveWayToALargeOneOnceOverdue() throws IOException {
        server.maxBuffered = 8 << 20;
        for (int i = 0; i < 9; i++) {
            server.with("m" + i, Models.times(2));
        }
        server.start();
        for (int i = 0; i < 9; i++) {
            stallUpload("m" + i, 1 << 20);
        }

        assertThat(server.rest.infer("m0", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.grpc().modelInfer(GrpcRequests.row("m0", 1)).getModelName())
                .isEqualTo("m0");
        assertRefused(server.rest.infer("m8", LARGE), 503, "--max-buffered");

        server.timers.advance(Duration.ofSeconds(2));
        assertThat(server.rest.infer("m8", LARGE).data()).isEqualTo("[2.0]");
        assertThat(connections.get(0).readReply()).contains("408", "too slowly", "--max-buffered (8m)");
    }

    @Test
    void headsThatStallGiveWay() throws IOException {
        server.maxBuffered = 1 << 20;
        server.with("m", Models.times(2)).start();
        for (int i = 1; i <= 20; i++) {
            connect().send("GET /v2 HTTP/1.1\r\na: " + "b".repeat(30_000));
            int sent = i;
            Await.until(this::buffered, bytes -> bytes > sent * 25_000);
        }
        String half = row(1) + " ".repeat(500_000);
        assertRefused(server.rest.infer("m", half), 503, "--max-buffered");

        server.timers.advance(Duration.ofSeconds(2));

        assertThat(server.rest.infer("m", half).data()).isEqualTo("[2.0]");
        assertThat(connections.get(0).readReply()).contains("408", "too slowly");
    }

    @Test
    void aReplyThatNobodyReadsGivesWayOnceOverdue() throws IOException {
        server.maxBuffered = 96 << 20;
        server.with(
                        "wide",
                        Models.rows()
                                .weights(longs("size", shape(2), 1, 8_000_000))
                                .node("Expand", "x size", "y"))
                .with("m", Models.times(2))
                .start();
        connect().send(RawHttp.request("wide", row(1)));
        Await.value(() -> server.requests("ok"), 1.0);
        String large = row(1) + " ".repeat(55 << 20);
        assertRefused(server.rest.infer("m", large), 503, "--max-buffered");

        server.timers.advance(Duration.ofSeconds(10));

        assertThat(server.rest.infer("m", large).data()).isEqualTo("[2.0]");
    }

    /** Returns once the server holds the body, or has refused it. */
    private void stallUpload(String model, int bytes) throws IOException {
        double before = buffered() + bytes * server.requests("rejected");
        connect().send(RawHttp.head(model, "Content-Length: " + bytes) + " ".repeat(bytes - 1));
        Await.value(() -> buffered() + bytes * server.requests("rejected"), before + bytes);
    }

    private double buffered() {
        return server.ops.scrape().value("glasshive_buffered_bytes");
    }

    private RawHttp connect() throws IOException {
        connections.add(server.connect());
        return connections.get(connections.size() - 1);
    }
}
