package dev.glasshive.rpc;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A call as its handler sees it. It is answered exactly once, when the handler has finished or was never started. */
public final class IncomingCall {
    private final ServerConnection connection;
    private final Agent agent;
    private final RpcMetrics.Traffic traffic;
    private final Frame request;
    private final long arrival;
    private final CompletableFuture<RpcException.Reason> cancelled = new CompletableFuture<>();

    /** Set on the event loop, while the call may be waiting for a slot. */
    private @Nullable Runnable task;

    private long waitedNanos;

    IncomingCall(ServerConnection connection, Frame request) {
        this.connection = connection;
        this.agent = connection.agent;
        this.traffic = connection.traffic();
        this.request = request;
        this.arrival = agent.clock.nanoTime();
    }

    public Message request() {
        return request.message();
    }

    /** How long a sync handler's call waited for its slot. */
    public long waitedNanos() {
        return waitedNanos;
    }

    /** Runs a quick action if the caller cancels, runs out of time or goes away. The handler should then end soon. */
    public void onCancel(Runnable action) {
        cancelled.thenRun(action);
    }

    /** Call this on the event loop. */
    void begin(boolean whole) {
        traffic.called();
        agent.stats.serverCallBegan();
        Agent.Handler sync = agent.handlers.get(request.code());
        Agent.AsyncHandler async = agent.asyncHandlers.get(request.code());
        if (!whole) {
            fail(RpcException.Reason.OVERLOADED, "there is no memory for the request");
        } else if (sync != null && agent.slotlessMethods.contains(request.code())) {
            agent.stats.futureAwaited();
            agent.slots.executeWithoutSlot(() -> run(sync, AgentStats.Holding.FUTURE));
        } else if (sync != null) {
            task = () -> runInSlot(sync);
            agent.slots.execute(task, agent.quickMethods.contains(request.code()));
        } else if (async != null) {
            runAsync(async);
        } else {
            fail(RpcException.Reason.FAILED, "there is no method " + request.code());
        }
    }

    /** Call this on the event loop. */
    void cancel(RpcException.Reason reason) {
        cancelled.complete(reason);
        endIfQueued(reason);
    }

    /** Call this on the event loop. */
    void endIfQueued(RpcException.Reason reason) {
        if (task != null && agent.slots.remove(task)) {
            fail(reason, "the call was not started");
        }
    }

    private void runInSlot(Agent.Handler handler) {
        waitedNanos = agent.clock.nanoTime() - arrival;
        agent.stats.slotTaken(waitedNanos);
        run(handler, AgentStats.Holding.SLOT);
    }

    private void run(Agent.Handler handler, AgentStats.Holding holding) {
        Message reply = null;
        RpcException failure = null;
        try {
            if (waitedNanos >= request.timeoutNanos()) {
                throw new RpcException(RpcException.Reason.TIMEOUT, "the deadline passed before a slot was free");
            }
            reply = handler.handle(this);
        } catch (Exception | Error e) {
            failure = RpcException.of(e);
        }
        end(reply, failure, holding);
    }

    private void runAsync(Agent.AsyncHandler handler) {
        CompletableFuture<Message> reply;
        try {
            reply = handler.handle(this);
        } catch (Exception | Error e) {
            reply = CompletableFuture.failedFuture(e);
        }
        AgentStats.Holding holding = reply.isDone() ? AgentStats.Holding.NOTHING : AgentStats.Holding.FUTURE;
        if (holding == AgentStats.Holding.FUTURE) {
            agent.stats.futureAwaited();
        }
        CompletableFuture<Message> awaited = reply;
        // A future that nobody will complete must not keep the call open for good.
        onCancel(() -> awaited.cancel(false));
        awaited.whenComplete(
                (message, failure) -> end(message, failure == null ? null : RpcException.of(failure), holding));
    }

    private void fail(RpcException.Reason reason, String message) {
        end(null, new RpcException(reason, message), AgentStats.Holding.NOTHING);
    }

    private void end(@Nullable Message reply, @Nullable RpcException failure, AgentStats.Holding holding) {
        RpcException.Reason cancelReason = cancelled.getNow(null);
        RpcException problem;
        if (cancelReason != null) {
            problem = new RpcException(cancelReason, "the caller no longer waits");
        } else if (reply != null) {
            problem = Frame.checkSize(reply, agent.settings.maxMessageBytes());
        } else {
            problem = failure == null ? new RpcException(RpcException.Reason.FAILED, "the handler gave null") : failure;
        }
        if (problem != null) {
            traffic.ended(problem.reason());
        }
        agent.stats.serverCallEnded(holding);
        Frame answer = problem == null
                ? new Frame(Frame.Type.REPLY, 0, request.callId(), 0, requireNonNull(reply))
                : Frame.error(request.callId(), problem);
        connection.onLoop(() -> connection.answer(request, answer));
    }
}
