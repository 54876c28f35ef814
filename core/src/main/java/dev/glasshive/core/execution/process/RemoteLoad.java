package dev.glasshive.core.execution.process;

import dev.glasshive.common.Values;
import dev.glasshive.core.execution.LoadReturned;
import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.wire.Headers.LoadReply;
import dev.glasshive.worker.link.wire.Headers.LoadRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** A load in a worker process. */
final class RemoteLoad extends WorkerTask {
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    private final CompletableFuture<Replica> result;

    private final LoadSpec spec;

    /** Empty until it is sent. */
    private volatile OptionalLong sentNanos = OptionalLong.empty();

    RemoteLoad(RemoteWorker worker, LoadSpec spec, CompletableFuture<Replica> result) {
        super(worker, spec.isolation(), 0);
        this.spec = spec;
        this.result = result;
    }

    @Override
    void send() {
        ModelSource source = spec.source();
        LoadRequest.Builder request = LoadRequest.newBuilder()
                .setReplica(id)
                .setName(source.name())
                .setVersion(source.versionName())
                .setRuntime(spec.runtime())
                .setFile(source.file().toAbsolutePath().toString())
                .putAllParameters(source.settings().imported().parameters())
                .setExpectedBytes(spec.size().expected())
                .setLeastBytes(spec.size().least())
                .setMostBytes(spec.size().most());
        source.settings()
                .imported()
                .triton()
                .ifPresent(triton -> request.setConfig(triton.config())
                        .setConfigFolder(triton.folder().toAbsolutePath().toString()));
        sentNanos = OptionalLong.of(worker.timers.nanoTime());
        OutgoingCall call =
                worker.peer.call(Link.LOAD, Message.of(request.build().toByteArray()), TIMEOUT.toNanos());
        // A worker that is stuck in the load may never settle the call.
        call.reply().whenComplete((reply, failure) -> {
            if (failure != null && RpcException.of(failure).reason() == RpcException.Reason.TIMEOUT) {
                timeOut();
            }
        });
        finishAfter(call);
    }

    ModelSource source() {
        return spec.source();
    }

    boolean hasTaken(Duration duration, long now) {
        return now - sentNanos.orElse(now) >= duration.toNanos();
    }

    /** Ends a load that is held back, so that it can go to another worker. */
    void giveBack() {
        if (worker.withdraw(this)) {
            result.completeExceptionally(new LoadReturned());
        }
    }

    private void timeOut() {
        String problem = "took more than " + Values.formatDuration(TIMEOUT);
        result.completeExceptionally(new ModelException("it " + problem));
        // A load cannot be interrupted, so only a kill frees its thread and its memory.
        worker.killer.accept(new ChildProcess.Exit(
                "was killed, because the load of " + source().title() + " " + problem, WorkerLoss.Involvement.NONE));
    }

    @Override
    void notSent(Throwable cause) {
        result.completeExceptionally(new ModelException(ModelHost.describe(cause), cause));
    }

    @Override
    void lost(WorkerLoss loss) {
        result.completeExceptionally(loss);
    }

    @Override
    void finish(CompletableFuture<Message> answer) {
        RemoteReplica replica;
        try {
            LoadReply reply = LoadReply.parseFrom(answer.join().part(0));
            reply.getWarningsList().forEach(spec.warnings());
            if (reply.hasError()) {
                result.completeExceptionally(new ModelException(reply.getError()));
                return;
            }
            if (reply.getStamp().isEmpty()) {
                // If the files have changed during the load, this stamp is out of date, and so they are loaded again.
                reply = reply.toBuilder().setStamp(spec.stamp().facts()).build();
            }
            replica = new RemoteReplica(worker, id, spec.source(), spec.warnings(), Wire.factsOf(reply));
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            RemoteReplica.unload(worker, id);
            result.completeExceptionally(
                    new ModelException(String.valueOf(RpcException.of(e).getMessage()), e));
            return;
        }
        worker.addReplica(replica);
        result.complete(replica);
    }
}
