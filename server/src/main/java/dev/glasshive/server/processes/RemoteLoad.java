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

    final CompletableFuture<ModelCopy> result = new CompletableFuture<>();

    private final RemoteWorker worker;
    private final LoadOrder order;

    RemoteLoad(RemoteWorker worker, LoadOrder order) {
        super(order.isolation(), 0, worker.timers.nanoTime());
        this.worker = worker;
        this.order = order;
    }

    @Override
    boolean isLoad() {
        return true;
    }

    @Override
    void send() {
        ModelSource source = order.source();
        LoadRequest request = LoadRequest.newBuilder()
                .setCopy(worker.nextId())
                .setName(source.name())
                .setVersion(source.version())
                .setFile(source.file().toAbsolutePath().toString())
                .setExpectedBytes(order.size().expected())
                .setLeastBytes(order.size().least())
                .setMostBytes(order.size().most())
                .build();
        OutgoingCall call = worker.peer.call(Link.LOAD, Message.of(request.toByteArray()), LONGEST.toNanos());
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
            RemoteCopy.unload(worker, id);
            RpcException failure = RpcException.of(e);
            result.completeExceptionally(new ModelException(
                    failure.reason() == RpcException.Reason.TIMEOUT
                            ? "it took more than " + Values.formatDuration(LONGEST)
                            : failure.getMessage(),
                    e));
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
