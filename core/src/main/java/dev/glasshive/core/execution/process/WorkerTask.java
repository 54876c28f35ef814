package dev.glasshive.core.execution.process;

import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;

/** A run or a load, on its way through a {@link RemoteWorker}. */
abstract class WorkerTask {
    final Isolation isolation;

    /** How many callers' requests it holds; none for a load. */
    final int requests;

    final long arrivalNanos;

    WorkerTask(Isolation isolation, int requests, long arrivalNanos) {
        this.isolation = isolation;
        this.requests = requests;
        this.arrivalNanos = arrivalNanos;
    }

    abstract boolean isLoad();

    abstract void send();

    abstract void lost(WorkerLoss loss);
}
