package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections that are too many, too slow or too large in the head. */
class ClientLimitsTest extends ServerTestBase {
    private static final String LIVE = "GET /v2/health/live HTTP/1.1\r\n";

    @Test
    void aConnectionTooManyIsToldTheSettingAndAFreedPlaceIsTakenAgain() throws IOException {
        server.connections = TestServer.connections(3, Duration.ofMinutes(10), Optional.empty());
        server.start();
        try (RawHttp a = live();
                RawHttp b = live();
                RawHttp c = live();
                RawHttp surplus = server.connect()) {
            assertThat(surplus.send(LIVE + "\r\n").readReply()).contains("503", "--max-connections (3)");
            assertThat(surplus.isClosedByServer()).isTrue();
            for (RawHttp admitted : List.of(a, b, c)) {
                assertThat(admitted.send(LIVE + "\r\n").readReply()).contains("200");
            }
        }
        Await.value(() -> server.rest.get("/v2/health/live").status(), 200);
    }

    @Test
    void aRequestTakesThePlaceOfTheConnectionThatHasBeenIdleTheLongest() throws IOException {
        server.connections = TestServer.connections(2, Duration.ofMinutes(10), Optional.empty());
        server.start();
        try (RawHttp idle = live();
                RawHttp inUse = live()) {
            // A connection turns idle just after its reply is out, which can be after the clock has first moved.
            Callable<Optional<RawHttp>> aSecondLater = () -> {
                server.timers.advance(Duration.ofSeconds(1));
                assertThat(inUse.send(LIVE + "\r\n").readReply()).contains("200");
                RawHttp connection = server.connect();
                if (connection.send(LIVE + "\r\n").readReply().contains("200")) {
                    return Optional.of(connection);
                }
                connection.close();
                return Optional.empty();
            };

            try (RawHttp newcomer =
                    Await.until(aSecondLater, Optional::isPresent).orElseThrow()) {
                assertThat(idle.isClosedByServer()).isTrue();
                assertThat(inUse.send(LIVE + "\r\n").readReply()).contains("200");
                assertThat(newcomer.send(LIVE + "\r\n").readReply()).contains("200");
            }
        }
    }

    @Test
    void aConnectionThatNeverHadARequestGoesBeforeAnOlderOneInAPool() throws IOException {
        server.connections = TestServer.connections(2, Duration.ofMinutes(10), Optional.empty());
        server.start();
        try (RawHttp pooled = live()) {
            server.timers.advance(Duration.ofSeconds(5));
            try (RawHttp silent = server.connect();
                    RawHttp newcomer = live()) {
                assertThat(silent.isClosedByServer()).isTrue();
                for (RawHttp kept : List.of(pooled, newcomer)) {
                    assertThat(kept.send(LIVE + "\r\n").readReply()).contains("200");
                }
            }
        }
    }

    @Test
    void aGrpcCallTakesThePlaceOfASilentConnection() throws IOException {
        server.connections = TestServer.connections(1, Duration.ofMinutes(10), Optional.empty());
        server.with("m", Models.times(2)).start();
        try (RawHttp silent = new RawHttp(server.running.ports().grpc())) {
            assertThat(server.grpc().modelInfer(GrpcRequests.row("m", 1)).getModelName())
                    .isEqualTo("m");
            // The server's HTTP/2 settings come first.
            Await.value(silent::isClosedByServer, true);
        }
    }

    @Test
    void theGrpcPortTellsItToo() {
        server.connections = TestServer.connections(1, Duration.ofMinutes(10), Optional.empty());
        server.with("m", Models.times(2)).start().grpc().modelInfer(GrpcRequests.row("m", 1));
        ManagedChannel second = NettyChannelBuilder.forAddress(
                        "127.0.0.1", server.running.ports().grpc())
                .usePlaintext()
                .proxyDetector(address -> null)
                .build();
        try {
            GrpcRequests.assertFails(
                    () -> GRPCInferenceServiceGrpc.newBlockingStub(second).modelInfer(GrpcRequests.row("m", 1)),
                    io.grpc.Status.Code.UNAVAILABLE,
                    "--max-connections (1)");
        } finally {
            second.shutdownNow();
        }
    }

    @Test
    void tooLongOrTooManyHeadersAreRefusedWithTheSetting() throws IOException {
        server.start();
        for (String headers : List.of("a: " + "b".repeat(33_000) + "\r\n", "a: b\r\n".repeat(201))) {
            try (RawHttp connection = server.connect()) {
                assertThat(connection.send(LIVE + headers + "\r\n").readReply())
                        .contains("431", "--max-header-size (32k)");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {LIVE + "Host: sl", "POST /v2/repository/index HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"})
    void aSenderThatStopsIsToldTheSetting(String beginning) throws IOException {
        try (RawHttp connection = server.start().connect()) {
            connection.send(beginning);
            passTheClientTimeout();

            assertThat(connection.readReply()).contains("408", "--client-timeout (17s)");
            assertThat(connection.isClosedByServer()).isTrue();
        }
    }

    @Test
    void aReaderThatStopsLosesItsConnectionAndItsBuffers() throws IOException {
        server.with(
                        "m",
                        Models.rows()
                                .weights(longs("size", shape(2), 1, 8_000_000))
                                .node("Expand", "x size", "y"))
                .start();
        try (RawHttp neverReads = server.connect()) {
            neverReads.send(RawHttp.request("m", row(1)));
            passTheClientTimeout();

            Await.value(() -> server.ops.scrape().value("glasshive_buffered_bytes"), 0.0);
            assertThat(server.requests("ok")).isOne();
        }
    }

    @Test
    void headsThatNeverEndAreHeldAgainstTheBuffers() throws IOException {
        server.maxBuffered = 16 << 10;
        try (RawHttp connection = server.start().connect()) {
            assertThat(connection.send(LIVE + "a: " + "b".repeat(30_000)).readReply())
                    .contains("503", "--max-buffered (16k)");
        }
    }

    @Test
    void anIdleConnectionIsClosed() throws IOException {
        server.connections = TestServer.connections(10, Duration.ofMillis(300), Optional.empty());
        try (RawHttp connection = server.start().connect()) {
            assertThat(connection.isClosedByServer()).isTrue();
        }
    }

    @Test
    void aGrpcConnectionIsRenewedAtItsAgeAndNoCallFails() {
        server.connections = TestServer.connections(10, Duration.ofMinutes(10), Optional.of(Duration.ofSeconds(1)));
        server.with("m", Models.times(2)).start().grpc().modelInfer(GrpcRequests.row("m", 1));

        Await.value(() -> server.channel.getState(false), io.grpc.ConnectivityState.IDLE);
        assertThat(server.grpc().modelInfer(GrpcRequests.row("m", 1)).getModelName())
                .isEqualTo("m");
    }

    private void passTheClientTimeout() {
        Await.value(() -> server.timers.hasAlarmIn(TestServer.CLIENT_TIMEOUT), true);
        server.timers.advance(TestServer.CLIENT_TIMEOUT);
    }

    private RawHttp live() throws IOException {
        RawHttp connection = server.connect();
        assertThat(connection.send(LIVE + "\r\n").readReply()).contains("200");
        return connection;
    }
}
