package dev.glasshive.core.execution.process;

import dev.glasshive.core.execution.crash.CrashIsolationGate;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import java.util.concurrent.CompletableFuture;

/** A run or a load, on its way through a {@link RemoteWorker}. */
abstract class WorkerTask implements CrashIsolationGate.Task {
    final RemoteWorker worker;
    private final Isolation isolation;

    /** How many callers' requests the task holds, which is 0 for a load. */
    final int requests;

    final long arrivalNanos;

    /** The id of the run, or of the replica that the load makes. */
    final long id;

    WorkerTask(RemoteWorker worker, Isolation isolation, int requests) {
        this.worker = worker;
        this.id = worker.nextId();
        this.isolation = isolation;
        this.requests = requests;
        this.arrivalNanos = worker.timers.nanoTime();
    }

    @Override
    public final Isolation isolation() {
        return isolation;
    }

    @Override
    public final boolean isLoad() {
        return this instanceof RemoteLoad;
    }

    abstract void send();

    /** Ends the task because {@link #send} has thrown. */
    abstract void notSent(Throwable cause);

    abstract void lost(WorkerLoss loss);

    /** Ends the task with the worker's answer, which is complete. */
    abstract void finish(CompletableFuture<Message> answer);

    /** Finishes the task once the worker is done with the call. If the link closes, the worker's death does. */
    final void finishAfter(OutgoingCall call) {
        call.settled().thenAccept(linked -> {
            if (linked && worker.ended(this)) {
                finish(call.reply());
            }
        });
    }
}
