package dev.glasshive.rpc;

import static java.util.Objects.requireNonNull;

import dev.glasshive.time.Timers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A call as its caller sees it. Whatever is chained to its futures may run on an event loop, and must not block. */
public final class OutgoingCall {
    /** Set on the event loop. */
    long id;

    private final Peer peer;
    private final ClientConnection connection;
    private final long deadline;
    private final AtomicBoolean ended = new AtomicBoolean();
    private final CompletableFuture<Message> reply = new CompletableFuture<>();
    private final CompletableFuture<Boolean> settled = new CompletableFuture<>();
    private volatile Timers.Alarm alarm = () -> {};

    OutgoingCall(Peer peer, ClientConnection connection, long deadline) {
        this.peer = peer;
        this.connection = connection;
        this.deadline = deadline;
        peer.traffic.called();
        connection.agent.stats.clientCalls(1);
    }

    /** Fails with an {@link RpcException}: at once when the deadline passes or the call is cancelled. */
    public CompletableFuture<Message> reply() {
        return reply;
    }

    /**
     * Completes after the reply: with true once the peer has stopped working on the call, or false if the link closes.
     */
    public CompletableFuture<Boolean> settled() {
        return settled;
    }

    /** Ends the call, and asks the peer to stop. Past the deadline, this counts as a timeout. */
    public void cancel() {
        RpcException why = remainingNanos() <= 0
                ? new RpcException(RpcException.Reason.TIMEOUT, peer.name() + " did not answer in time")
                : new RpcException(RpcException.Reason.CANCELLED, "the call was cancelled");
        if (end(null, why)) {
            connection.sendAfterRequest(this, Frame.Type.CANCEL, why.reason());
        }
    }

    /** Has the peer end the call as cancelled if it still waits for a compute slot. Otherwise the call goes on. */
    public void recall() {
        connection.sendAfterRequest(this, Frame.Type.RECALL, RpcException.Reason.CANCELLED);
    }

    long remainingNanos() {
        return deadline - connection.agent.clock.nanoTime();
    }

    void setAlarm() {
        alarm = connection.agent.clock.after(remainingNanos(), this::cancel);
        if (ended.get()) {
            alarm.cancel();
        }
    }

    /** Called once, with a reply or a failure. */
    void settle(@Nullable Message message, @Nullable RpcException failure) {
        peer.settled();
        end(message, failure);
        boolean linked = failure == null || failure.reason() != RpcException.Reason.DISCONNECTED;
        // Another thread may have ended the call and not yet completed the reply, which must come first.
        reply.whenComplete((ignored, alsoIgnored) -> settled.complete(linked));
    }

    private boolean end(@Nullable Message message, @Nullable RpcException failure) {
        if (!ended.compareAndSet(false, true)) {
            return false;
        }
        alarm.cancel();
        connection.agent.stats.clientCalls(-1);
        if (failure == null) {
            reply.complete(requireNonNull(message));
        } else {
            peer.traffic.ended(failure.reason());
            reply.completeExceptionally(failure);
        }
        return true;
    }
}
