package dev.glasshive.rpc;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Another agent that this one calls. It has a connection on each of several event loops, so that a call from a loop is
 * written and answered there. They close together, and do not open again.
 */
public final class Peer implements AutoCloseable {
    final RpcMetrics.Traffic traffic;

    private final Agent agent;
    private final List<ClientConnection> connections = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
    private final AtomicInteger unsettled = new AtomicInteger();
    private final AtomicLong unsentBytes = new AtomicLong();
    private final AtomicInteger turn = new AtomicInteger();

    Peer(Agent agent, RpcMetrics.Traffic traffic) {
        this.agent = agent;
        this.traffic = traffic;
    }

    String name() {
        return traffic.peer();
    }

    /** Starts a call, and never blocks: past a limit it fails at once. */
    public OutgoingCall call(int method, Message request, long timeoutNanos) {
        ClientConnection connection = nearest();
        OutgoingCall call = new OutgoingCall(this, connection, agent.clock.nanoTime() + timeoutNanos);
        long bytes = request.bytes();
        RpcException refusal = refusal(request, unsettled.incrementAndGet(), unsentBytes.addAndGet(bytes));
        if (refusal == null) {
            connection.onLoop(() -> connection.start(call, method, request, () -> unsentBytes.addAndGet(-bytes)));
            call.setAlarm();
        } else {
            unsentBytes.addAndGet(-bytes);
            connection.later(() -> call.settle(null, refusal));
        }
        return call;
    }

    /** Completes when a connection has closed, at either end. */
    public CompletableFuture<?> closed() {
        return closed;
    }

    @Override
    public void close() {
        closed.complete(true);
        connections.forEach(connection -> connection.channel.close());
    }

    void add(ClientConnection connection) {
        connections.add(connection);
        if (closed.isDone()) {
            connection.channel.close();
        }
    }

    void settled() {
        unsettled.decrementAndGet();
    }

    private @Nullable RpcException refusal(Message request, int calls, long bytes) {
        AgentSettings limits = agent.settings;
        RpcException tooLarge = Frame.checkSize(request, limits.maxMessageBytes());
        if (tooLarge != null || (calls <= limits.maxCalls() && bytes <= limits.maxHeldBytes())) {
            return tooLarge;
        }
        return new RpcException(
                RpcException.Reason.OVERLOADED,
                name() + " is not keeping up: the limit of "
                        + (calls > limits.maxCalls()
                                ? limits.maxCalls() + " open calls"
                                : limits.maxHeldBytes() + " unsent bytes")
                        + " is reached");
    }

    private ClientConnection nearest() {
        for (ClientConnection connection : connections) {
            if (connection.channel.eventLoop().inEventLoop()) {
                return connection;
            }
        }
        return connections.get(Math.floorMod(turn.incrementAndGet(), connections.size()));
    }
}
