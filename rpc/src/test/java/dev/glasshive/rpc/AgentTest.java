package dev.glasshive.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Series;
import dev.glasshive.testing.Await;
import io.netty.channel.epoll.Epoll;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Two agents on real sockets. After each test no call is active, and the two sides agree on their bytes. The handler
 * that blocks is declared quick, so each test also shows that it does not stop its loop.
 */
class AgentTest {
    private static final int ECHO = 0;
    private static final int HOLD = 1;
    private static final int LATER = 2;
    private static final int THROW = 3;
    private static final int DOUBLE = 4;
    private static final int MAX_BYTES = 4 << 20;
    private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);

    @TempDir
    Path folder;

    private final ManualClock clock = new ManualClock();
    private final Registry registry = Registry.builder().withoutThread().build();
    private final RpcMetrics metrics = new RpcMetrics(registry, 3, 8);
    private final Semaphore gate = new Semaphore(0);
    private final AtomicInteger started = new AtomicInteger();
    private final AtomicInteger cancellations = new AtomicInteger();
    private final Queue<CompletableFuture<Message>> pending = new ConcurrentLinkedQueue<>();

    private Transport transport;
    private Agent client;
    private Agent server;
    private SocketAddress address;
    private Peer peer;
    private boolean framesWereCutOff;

    @AfterEach
    void checkAndClose() {
        gate.release(1000);
        try {
            for (Agent agent : List.of(client, server)) {
                for (String calls :
                        List.of("client_active_calls", "server_active_calls", "server_active_async_calls")) {
                    Await.value(() -> figure(agent, calls), 0);
                }
            }
            assertThat(figure(server, "num_idle_threads")).isEqualTo(1);
            assertThat(clock.pendingAlarms()).isZero();
            if (!framesWereCutOff) {
                Await.value(() -> count("a", "sent_bytes") - count("b", "received_bytes"), 0L);
                Await.value(() -> count("b", "sent_bytes") - count("a", "received_bytes"), 0L);
            }
        } finally {
            client.close();
            server.close();
            transport.close();
        }
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void callsAreAnsweredOverEitherSocketOnEitherTransport(boolean unix, boolean portable) throws IOException {
        start(unix, portable, 1000);
        Random random = new Random(1);
        Map<OutgoingCall, Message> calls = new HashMap<>();
        for (int i = 0; i < 200; i++) {
            byte[] data = new byte[i == 100 ? 3 << 20 : random.nextInt(2000)];
            random.nextBytes(data);
            Message request = new Message(List.of(ByteBuffer.allocate(0), ByteBuffer.wrap(data)));
            calls.put(peer.call(ECHO, request, MINUTE), request);
        }

        calls.forEach((call, request) -> assertThat(call.reply().join()).isEqualTo(request));
        assertThat(List.of(count("a", "calls"), count("b", "calls"), count("a", "errors")))
                .containsExactly(200L, 200L, 0L);
        assertThat(count("a", "received_bytes"))
                .isEqualTo(calls.values().stream()
                        .mapToLong(sent -> 24 + sent.bytes())
                        .sum());
    }

    @Test
    void theSnapshotShowsWhatRunsWaitsAndIsPending() throws IOException {
        start();
        OutgoingCall running = hold();
        OutgoingCall queued = call(ECHO);
        OutgoingCall async = call(LATER);
        Await.value(() -> List.of(pending.size(), server.queuedCalls()), List.of(1, 1));

        assertThat(server.getMetrics())
                .isEqualTo(Map.of(
                        "agent.thread_pool_size",
                        1,
                        "agent.num_idle_threads",
                        0,
                        "agent.client_active_calls",
                        0,
                        "agent.server_active_calls",
                        3,
                        "agent.server_active_async_calls",
                        1,
                        "agent.slot_average_wait_time_us",
                        0.0));
        assertThat(figure(client, "client_active_calls")).isEqualTo(3);

        pending.remove().complete(Message.ofText("overtakes"));
        assertThat(async.reply().join().text()).isEqualTo("overtakes");
        assertThat(running.reply()).isNotDone();
        clock.advance(8000);
        gate.release();
        queued.reply().join();
        assertThat(server.getMetrics()).containsEntry("agent.slot_average_wait_time_us", 4.0);
    }

    @Test
    void aFailureIsTheCallsAloneAndCountsOnBothSides() throws IOException {
        start();
        assertFails(call(THROW), RpcException.Reason.FAILED, "on purpose");
        assertFails(call(99), RpcException.Reason.FAILED, "no method 99");
        assertFails(
                peer.call(DOUBLE, Message.of(new byte[3 << 20]), MINUTE),
                RpcException.Reason.TOO_LARGE,
                "over the limit");
        assertFails(
                peer.call(ECHO, Message.of(new byte[MAX_BYTES]), MINUTE),
                RpcException.Reason.TOO_LARGE,
                "over the limit");

        assertThat(call(ECHO).reply().join().text()).isEqualTo("x");
        assertThat(List.of(count("a", "errors"), count("b", "errors"))).containsExactly(4L, 3L);
    }

    @Test
    void aDeadlineEndsTheCallAtOnceAndTheCallSettlesWhenTheHandlerHasEnded() throws IOException {
        start();
        OutgoingCall running = hold();
        OutgoingCall queued = call(HOLD);
        Await.value(server::queuedCalls, 1);
        clock.advance(MINUTE);

        assertFails(running, RpcException.Reason.TIMEOUT, "did not answer");
        assertThat(queued.settled().join()).isTrue();
        Await.value(cancellations::get, 1);
        assertThat(running.settled()).isNotDone();
        gate.release();
        running.settled().join();
        assertThat(started).hasValue(1);
        assertThat(List.of(count("a", "timeouts"), count("b", "timeouts"), count("a", "errors")))
                .containsExactly(2L, 2L, 0L);
    }

    @Test
    void aCancellationReachesEitherKindOfHandlerAndIsNoError() throws IOException {
        start();
        List<OutgoingCall> calls = List.of(hold(), call(LATER));
        Await.value(pending::size, 1);
        calls.forEach(OutgoingCall::cancel);

        calls.forEach(call -> assertFails(call, RpcException.Reason.CANCELLED, "cancelled"));
        Await.value(() -> pending.element().isCancelled() && cancellations.get() == 1, true);
        gate.release();
        calls.forEach(call -> call.settled().join());
        assertThat(count("a", "errors") + count("b", "errors") + count("a", "timeouts"))
                .isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aDisconnectEndsEveryCallOnBothSides(boolean byTheServer) throws Exception {
        start();
        List<OutgoingCall> calls = List.of(hold(), call(HOLD), call(LATER));
        Await.value(() -> figure(server, "server_active_calls"), 3);
        (byTheServer ? server : peer).close();

        calls.forEach(call -> assertFails(call, RpcException.Reason.DISCONNECTED, "has closed"));
        assertThat(calls.get(0).settled().join()).isFalse();
        assertThat(peer.closed()).isDone();
        framesWereCutOff = true;
        Await.value(() -> figure(server, "server_active_calls"), 1);
        assertFails(call(ECHO), RpcException.Reason.DISCONNECTED, "has closed");
        assertThat(count("a", "errors")).isEqualTo(4);
    }

    @Test
    void aRecallEndsOnlyACallThatHasNotStarted() throws IOException {
        start();
        OutgoingCall running = hold();
        OutgoingCall queued = call(HOLD);
        running.recall();
        queued.recall();

        assertFails(queued, RpcException.Reason.CANCELLED, "not started");
        gate.release();
        assertThat(running.reply().join().text()).isEqualTo("x");
    }

    @Test
    void callsPastTheLimitFailAtOnceUntilThePeerCatchesUp() throws IOException {
        start(true, false, 2);
        List<OutgoingCall> calls = List.of(hold(), call(ECHO));

        assertFails(call(ECHO), RpcException.Reason.OVERLOADED, "2 open calls");
        gate.release();
        calls.forEach(call -> call.settled().join());
        assertThat(call(ECHO).reply().join().text()).isEqualTo("x");
    }

    @Test
    void aServerThatHoldsTooManyBytesStopsReadingAndSoTheClientRefuses() throws IOException {
        start();
        hold();
        Message large = Message.of(new byte[3 << 20]);
        List<OutgoingCall> calls = new ArrayList<>();
        Await.until(
                () -> calls.add(peer.call(ECHO, large, MINUTE))
                        && count("a", "errors") > 0
                        && server.queuedCalls() >= 3,
                full -> full);

        assertThat(server.queuedCalls()).isLessThanOrEqualTo(6);
        gate.release();
        calls.forEach(call -> call.settled().join());
        assertThat(calls.get(0).reply().join()).isEqualTo(large);
        assertThat(calls.stream().filter(call -> call.reply().isCompletedExceptionally()))
                .isNotEmpty()
                .allSatisfy(call -> assertFails(call, RpcException.Reason.OVERLOADED, "unsent bytes"));
    }

    @ParameterizedTest
    @CsvSource({
        "474554202f20485454502f312e310d0a486f73743a20780d0a0d0a, false",
        "47010000 00000000 0000000000000001 0000000000000001, false",
        "47090000 00000000 0000000000000001 0000000000000001, true",
        "47010000 7fffffff 0000000000000001 0000000000000001, true",
        "47010000 00000001 0000000000000001 0000000000000001 00400000, true",
        "47010000 00000001 0000000000000001 0000000000000001 ffffffff, true",
        "47026300 00000000 0000000000000001 0000000000000001, true",
        "47030000 00000000 0000000000000001 0000000000000001, true"
    })
    void aMalformedOrOversizedFrameClosesItsOwnConnection(String hex, boolean greets) throws IOException {
        start();
        OutgoingCall bystander = hold();
        try (SocketChannel stranger = SocketChannel.open(address)) {
            if (greets) {
                stranger.write(
                        ByteBuffer.wrap(FrameTest.bytes(new Frame(Frame.Type.HELLO, 0, 0, 0, Message.ofText("c")))));
            }
            stranger.write(ByteBuffer.wrap(HexFormat.of().parseHex(hex.replace(" ", ""))));
            assertThat(stranger.read(ByteBuffer.allocate(1))).isEqualTo(-1);
        }

        gate.release();
        assertThat(bystander.reply().join().text()).isEqualTo("x");
        assertThat(count("b", greets ? "c" : "unknown", "errors")).isEqualTo(1);
    }

    @Test
    void connectingToNobodyFails() throws IOException {
        start();
        assertThatThrownBy(client.connect("c", UnixDomainSocketAddress.of(folder.resolve("none")))::join)
                .hasMessageContaining("cannot connect to c");
    }

    private void start() throws IOException {
        start(true, false, 100);
    }

    private void start(boolean unix, boolean portable, int maxCalls) throws IOException {
        ThreadFactory threads = new DefaultThreadFactory("test", true);
        transport = Transport.lending(2, threads, !portable && Epoll.isAvailable());
        client = new Agent(new AgentSettings("a", 0, MAX_BYTES, maxCalls), transport, clock, metrics);
        server = new Agent(new AgentSettings("b", 1, MAX_BYTES, maxCalls), transport, clock, metrics)
                .handleQuick(ECHO, IncomingCall::request)
                .handle(
                        DOUBLE,
                        call -> new Message(
                                List.of(call.request().part(0), call.request().part(0))))
                .handle(THROW, call -> {
                    throw new IOException("on purpose");
                })
                .handleQuick(HOLD, call -> {
                    call.onCancel(cancellations::incrementAndGet);
                    started.incrementAndGet();
                    gate.acquire();
                    return call.request();
                })
                .handleAsync(LATER, call -> {
                    CompletableFuture<Message> reply = new CompletableFuture<>();
                    pending.add(reply);
                    return reply;
                });
        address = server.listen(
                unix
                        ? UnixDomainSocketAddress.of(folder.resolve("s"))
                        : new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        peer = client.connect("b", address).join();
    }

    private OutgoingCall call(int method) {
        return peer.call(method, Message.ofText("x"), MINUTE);
    }

    /** Takes the server's one slot until the gate opens. */
    private OutgoingCall hold() {
        OutgoingCall call = call(HOLD);
        Await.value(started::get, 1);
        return call;
    }

    private static int figure(Agent agent, String name) {
        return agent.getMetrics().get("agent." + name).intValue();
    }

    private long count(String agent, String name) {
        return count(agent, agent.equals("a") ? "b" : "a", name);
    }

    private long count(String agent, String other, String name) {
        return (long) registry.snapshot().stream()
                .filter(family -> family.name().equals("glasshive_rpc_" + name + "_total"))
                .flatMap(family -> family.series().stream())
                .filter(series -> series.entityLabels().values().equals(List.of(agent, other)))
                .mapToDouble(Series::value)
                .sum();
    }

    private static void assertFails(OutgoingCall call, RpcException.Reason reason, String words) {
        RpcException failure = RpcException.of(catchThrowable(call.reply()::join));
        assertThat(failure.reason()).isEqualTo(reason);
        assertThat(failure).hasMessageContaining(words);
    }
}
