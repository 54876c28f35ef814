package dev.glasshive.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HandshakeTest {
    private static final byte[] SECRET = "a secret of some length".getBytes(UTF_8);
    private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);

    private final ManualClock clock = new ManualClock();
    private final Transport transport = Transport.start(1, Thread::new);
    private final AtomicInteger served = new AtomicInteger();
    private final Agent server = agent(SECRET).handleAsync(0, call -> {
        served.incrementAndGet();
        return CompletableFuture.completedFuture(call.request());
    });

    @AfterEach
    void close() {
        server.close();
        transport.close();
    }

    @Test
    void onlyTheSameSecretGetsThrough() throws IOException {
        SocketAddress address = listen();

        assertThat(agent(SECRET)
                        .connect("server", address)
                        .join()
                        .call(0, Message.ofText("hello"), MINUTE)
                        .reply()
                        .join()
                        .text())
                .isEqualTo("hello");
        assertThatThrownBy(agent("another".getBytes(UTF_8)).connect("server", address)::join)
                .hasMessageContaining("another secret");
        assertThatThrownBy(() -> agent(null)
                        .connect("server", address)
                        .join()
                        .call(0, Message.of(new byte[100]), MINUTE)
                        .reply()
                        .join())
                .hasCauseInstanceOf(RpcException.class);
        assertThat(served).hasValue(1);
    }

    @Test
    void aServerThatOnlyEchoesTheProofIsNotBelievedAndLearnsNoSecret() throws IOException {
        try (ServerSocket impostor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            CompletableFuture<Peer> connecting = agent(SECRET).connect("server", impostor.getLocalSocketAddress());
            try (Socket socket = impostor.accept()) {
                socket.getOutputStream().write(new byte[32]);
                byte[] said = socket.getInputStream().readNBytes(64);
                socket.getOutputStream().write(said, 32, 32);

                assertThatThrownBy(connecting::join).hasMessageContaining("it has another secret");
                assertThat(new String(said, StandardCharsets.ISO_8859_1)).doesNotContain("secret");
                assertThat(socket.getInputStream().read()).isEqualTo(-1);
            }
        }
    }

    @Test
    void aStrangerWhoSaysNothingIsLetGo() throws IOException {
        try (Socket stranger = new Socket()) {
            stranger.connect(listen());
            assertThat(stranger.getInputStream().readNBytes(32)).hasSize(32);
            clock.advance(Handshake.TIMEOUT_NANOS);

            assertThat(stranger.getInputStream().read()).isEqualTo(-1);
        }
    }

    @Test
    void anAgentThatHasNoMethodsYetLooksAbsent() throws IOException {
        try (Agent starting = agent(SECRET)) {
            SocketAddress address = starting.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));

            assertThatThrownBy(agent(SECRET).connect("server", address)::join).hasMessageContaining("cannot connect");
        }
    }

    private SocketAddress listen() throws IOException {
        return server.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    private Agent agent(byte[] secret) {
        Agent agent = new Agent(new AgentSettings("agent", 0, 1 << 20, 10), transport, clock, RpcMetrics.unexported());
        return secret == null ? agent : agent.require(new Credentials(secret, Optional.empty()));
    }
}
