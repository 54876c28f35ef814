package dev.glasshive.server.processes;

import dev.glasshive.inference.ModelException;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.server.link.Link;
import dev.glasshive.server.link.Wire;
import dev.glasshive.server.link.wire.Headers.LoadReply;
import dev.glasshive.server.link.wire.Headers.LoadRequest;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.settings.Values;
import dev.glasshive.server.workers.LoadOrder;
import dev.glasshive.server.workers.Loss;
import dev.glasshive.server.workers.ModelCopy;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A load in a worker process. */
final class RemoteLoad extends Errand {
    private static final Duration LONGEST = Duration.ofMinutes(10);

    private final CompletableFuture<ModelCopy> result;

    private final RemoteWorker worker;
    private final LoadOrder order;

    RemoteLoad(RemoteWorker worker, LoadOrder order, CompletableFuture<ModelCopy> result) {
        super(order.isolation(), 0, worker.timers.nanoTime());
        this.worker = worker;
        this.order = order;
        this.result = result;
    }

    @Override
    boolean isLoad() {
        return true;
    }

    @Override
    void send() {
        ModelSource source = order.source();
        LoadRequest.Builder request = LoadRequest.newBuilder()
                .setCopy(worker.nextId())
                .setName(source.name())
                .setVersion(source.version())
                .setFile(source.file().toAbsolutePath().toString())
                .setExpectedBytes(order.size().expected())
                .setLeastBytes(order.size().least())
                .setMostBytes(order.size().most());
        source.settings()
                .imported()
                .triton()
                .ifPresent(triton -> request.setConfig(triton.config())
                        .setConfigFolder(triton.folder().toAbsolutePath().toString()));
        OutgoingCall call =
                worker.peer.call(Link.LOAD, Message.of(request.build().toByteArray()), LONGEST.toNanos());
        call.settled().thenAccept(linked -> {
            if (linked && worker.ended(this)) {
                finish(request.getCopy(), call.reply());
            }
        });
    }

    @Override
    void lost(Loss loss) {
        result.completeExceptionally(loss);
    }

    private void finish(long id, CompletableFuture<Message> answer) {
        LoadReply reply;
        try {
            reply = LoadReply.parseFrom(answer.join().part(0));
        } catch (IOException | RuntimeException e) {
            RpcException failure = RpcException.of(e);
            String problem = failure.getMessage();
            if (failure.reason() == RpcException.Reason.TIMEOUT) {
                problem = "it took more than " + Values.formatDuration(LONGEST);
                // Nothing else would get its thread and its memory back.
                worker.killer.accept(new ChildProcess.Exit(
                        "was killed, because the load of " + order.source().title() + " took more than "
                                + Values.formatDuration(LONGEST),
                        Loss.Involvement.NONE));
            } else {
                RemoteCopy.unload(worker, id);
            }
            result.completeExceptionally(new ModelException(String.valueOf(problem), e));
            return;
        }
        reply.getWarningsList().forEach(order.warnings());
        if (reply.hasError()) {
            result.completeExceptionally(new ModelException(reply.getError()));
            return;
        }
        RemoteCopy copy = new RemoteCopy(worker, id, order.source(), order.warnings(), Wire.factsOf(reply));
        worker.hold(copy);
        result.complete(copy);
    }
}
