package dev.glasshive.server.processes;

import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.server.link.Link;
import dev.glasshive.server.link.wire.Headers.UnloadRequest;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.workers.Batch;
import dev.glasshive.server.workers.ModelCopy;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A model in a worker process. */
final class RemoteCopy implements ModelCopy {
    private static final long UNLOAD_NANOS = TimeUnit.MINUTES.toNanos(10);

    final long id;
    final Consumer<String> warnings;

    private final RemoteWorker worker;
    private final ModelSource source;
    private final Facts facts;
    private final CompletableFuture<String> lost = new CompletableFuture<>();
    private final CompletableFuture<Boolean> gone = new CompletableFuture<>();

    RemoteCopy(RemoteWorker worker, long id, ModelSource source, Consumer<String> warnings, Facts facts) {
        this.worker = worker;
        this.id = id;
        this.source = source;
        this.warnings = warnings;
        this.facts = facts;
    }

    static OutgoingCall unload(RemoteWorker worker, long id) {
        return worker.peer.call(
                Link.UNLOAD,
                Message.of(UnloadRequest.newBuilder().setCopy(id).build().toByteArray()),
                UNLOAD_NANOS);
    }

    @Override
    public RemoteWorker worker() {
        return worker;
    }

    @Override
    public Facts facts() {
        return facts;
    }

    @Override
    public Runnable run(Batch batch, RunListener listener) {
        RemoteRun run = new RemoteRun(this, batch, listener);
        worker.submit(run);
        if (batch.pace() == Batch.Pace.AHEAD) {
            worker.watchRunsAhead();
        }
        return run::cancel;
    }

    @Override
    public CompletableFuture<String> lost() {
        return lost;
    }

    @Override
    public CompletableFuture<?> gone() {
        return gone;
    }

    @Override
    public void release() {
        if (worker.drop(this)) {
            unload(worker, id).settled().thenRun(() -> gone.complete(true));
        }
    }

    ModelSource source() {
        return source;
    }

    Duration timeout() {
        return source.settings().timeout().orElse(worker.settings.timeout());
    }

    void lose(String how) {
        lost.complete(how);
        gone.complete(true);
    }
}
