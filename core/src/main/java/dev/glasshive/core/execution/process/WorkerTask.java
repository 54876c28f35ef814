package dev.glasshive.core.execution.process;

import dev.glasshive.core.execution.crash.CrashIsolationGate;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;

/** A run or a load, on its way through a {@link RemoteWorker}. */
abstract class WorkerTask implements CrashIsolationGate.Task {
    private final Isolation isolation;

    /** How many callers' requests the task holds, which is 0 for a load. */
    final int requests;

    final long arrivalNanos;

    WorkerTask(Isolation isolation, int requests, long arrivalNanos) {
        this.isolation = isolation;
        this.requests = requests;
        this.arrivalNanos = arrivalNanos;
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
}
