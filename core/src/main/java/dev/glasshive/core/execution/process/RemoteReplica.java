package dev.glasshive.core.execution.process;

import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.wire.Headers.UnloadRequest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongPredicate;

/** A model in a worker process. */
final class RemoteReplica implements Replica {
    private static final long UNLOAD_NANOS = TimeUnit.MINUTES.toNanos(10);

    final long id;
    final Consumer<String> warnings;

    private final RemoteWorker worker;
    private final ModelSource source;
    private final ModelFacts facts;
    private final CompletableFuture<String> lost = new CompletableFuture<>();
    private final CompletableFuture<Boolean> gone = new CompletableFuture<>();

    private volatile LongPredicate growthListener = bytes -> false;

    RemoteReplica(RemoteWorker worker, long id, ModelSource source, Consumer<String> warnings, ModelFacts facts) {
        this.worker = worker;
        this.id = id;
        this.source = source;
        this.warnings = warnings;
        this.facts = facts;
    }

    static OutgoingCall unload(RemoteWorker worker, long id) {
        return worker.peer.call(
                Link.UNLOAD,
                Message.of(UnloadRequest.newBuilder().setReplica(id).build().toByteArray()),
                UNLOAD_NANOS);
    }

    @Override
    public RemoteWorker worker() {
        return worker;
    }

    @Override
    public ModelFacts facts() {
        return facts;
    }

    @Override
    public Runnable run(Batch batch, RunListener listener) {
        RemoteRun run = new RemoteRun(this, batch, listener);
        worker.submit(run);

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
        if (worker.removeReplica(this)) {
            unload(worker, id).settled().thenRun(() -> {
                worker.unloaded(this);
                gone.complete(true);
            });
        }
    }

    @Override
    public void watchGrowth(LongPredicate listener) {
        growthListener = listener;
    }

    /** Reports what the replica's runs have kept, and returns the part of it that is not charged to the replica. */
    long grown(long bytes) {
        return growthListener.test(bytes) ? 0 : bytes;
    }

    ModelSource source() {
        return source;
    }

    Duration timeout() {
        return source.settings().timeout().orElse(worker.defaultTimeout);
    }

    void lose(String how) {
        lost.complete(how);
        gone.complete(true);
    }
}
