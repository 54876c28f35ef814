package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.WireParameters;
import dev.glasshive.worker.link.wire.Headers.RunReply;
import dev.glasshive.worker.link.wire.Headers.RunRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A run in a worker process. It keeps its slot until the worker answers, even if it has been cancelled. */
final class RemoteRun extends WorkerTask {

    final RemoteReplica replica;

    private final Batch batch;
    private final Replica.RunListener listener;
    private volatile @Nullable OutgoingCall call;
    private volatile boolean cancelled;

    private volatile boolean recalled;

    /** When a heartbeat first listed this run as computing. */
    @GuardedBy("this")
    private OptionalLong seenComputing = OptionalLong.empty();

    RemoteRun(RemoteReplica replica, Batch batch, Replica.RunListener listener) {
        super(replica.worker(), batch.isolation(), batch.requests());
        this.replica = replica;

        this.batch = batch;
        this.listener = listener;
    }

    @Override
    void send() {
        if (batch.pace() != Batch.Pace.SPARE || worker.pool().isEmpty()) {
            write();
            return;
        }
        // A run that was sent to a blocked interpreter could not be taken back and given to another process.
        worker.ping().thenAccept(answered -> {
            if (answered) {
                worker.sendOrFail(this, this::write);
            } else if (worker.ended(this)) {
                listener.returned();
            }
        });
    }

    private void write() {
        RunRequest.Builder header = RunRequest.newBuilder()
                .setRun(id)
                .setReplica(replica.id)
                .setParameters(WireParameters.write(batch.request().parameters()))
                .setId(batch.request().id())
                .addAllOutputs(batch.request().outputs());
        for (Map<String, Object> parameters : batch.request().outputParameters()) {
            header.addOutputParameters(WireParameters.write(parameters));
        }
        batch.request().inputs().forEach(input -> header.addInputs(Wire.headOf(input)));
        if (batch.pace() == Batch.Pace.AHEAD) {
            worker.watchRunsAhead();
        }
        listener.started();
        OutgoingCall sent = worker.peer.call(
                switch (batch.pace()) {
                    case UNKNOWN, OFFLOADED -> Link.RUN;
                    case QUICK, AHEAD -> Link.QUICK_RUN;
                    case SPARE -> Link.SPARE_RUN;
                },
                Wire.message(header.build(), batch.request().inputs()),
                batch.deadlineNanos() - worker.timers.nanoTime());
        call = sent;
        if (cancelled) {
            sent.cancel();
        }
        finishAfter(sent);
    }

    @Override
    void notSent(Throwable cause) {
        Refusal refusal = Refusal.of(cause);
        listener.failed(refusal.outcome(), refusal.getMessage());
    }

    @Override
    void lost(WorkerLoss loss) {
        listener.lost(loss);
    }

    /**
     * Asks the worker to return a run that was sent ahead before {@code sentBefore}, if it still has no slot there.
     * Returns true if the run was sent ahead and is not that old yet.
     */
    boolean recallIfStale(long sentBefore) {
        OutgoingCall sent = call;
        boolean ahead = batch.pace() == Batch.Pace.AHEAD;
        if (ahead && !recalled && sent != null && arrivalNanos - sentBefore <= 0) {
            recalled = true;
            sent.recall();
        }
        return ahead && !recalled;
    }

    void cancel() {
        cancelled = true;
        OutgoingCall sent = call;
        if (sent != null) {
            sent.cancel();
        } else if (worker.withdraw(this)) {
            listener.returned();
        }
    }

    /**
     * Records that the worker is computing this run, and returns true if that has outlasted the timeout and the grace.
     */
    synchronized boolean isOverdue(long now) {
        if (seenComputing.isEmpty()) {
            seenComputing = OptionalLong.of(now);
        }
        return now - seenComputing.getAsLong()
                >= replica.timeout().plus(worker.grace).toNanos();
    }

    @Override
    void finish(CompletableFuture<Message> answer) {
        RunReply reply;
        List<Tensor> outputs;
        Map<String, Object> parameters;
        try {
            Message message = answer.join();
            reply = RunReply.parseFrom(message.part(0));
            reply.getWarningsList().forEach(replica.warnings);
            WireParameters.checkLength(parameterLength(reply));
            outputs = Wire.tensors(reply.getOutputsList(), message);
            parameters = WireParameters.read(reply.getParameters());
        } catch (IllegalArgumentException e) {
            listener.failed(Outcome.RUNTIME_ERROR, "its reply cannot be read: " + e.getMessage());
            return;
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            RpcException failure = RpcException.of(e);
            if (failure.reason() == RpcException.Reason.CANCELLED && !cancelled) {
                listener.measured(worker.timers.nanoTime() - arrivalNanos, 0);
                listener.returned();
            } else {
                listener.failed(outcomeOf(failure.reason()), failure.getMessage());
            }
            return;
        }

        listener.measured(reply.getWaitedNanos(), reply.getComputeNanos());
        if (reply.hasError()) {
            listener.failed(reply.getInvalid() ? Outcome.INVALID : Outcome.RUNTIME_ERROR, reply.getError());
        } else {
            listener.succeeded(outputs, parameters);
        }
    }

    private static long parameterLength(RunReply reply) {
        long length = reply.getParameters().length();
        for (int i = 0; i < reply.getOutputsCount(); i++) {
            length += reply.getOutputs(i).getParameters().length();
        }
        return length;
    }

    private static Outcome outcomeOf(RpcException.Reason reason) {
        return switch (reason) {
            case TIMEOUT -> Outcome.DEADLINE;
            case CANCELLED -> Outcome.CANCELLED;
            case OVERLOADED -> Outcome.REJECTED;
            case FAILED, TOO_LARGE, DISCONNECTED -> Outcome.RUNTIME_ERROR;
        };
    }
}
