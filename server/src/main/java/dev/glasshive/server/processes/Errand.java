package dev.glasshive.server.processes;

import dev.glasshive.server.workers.Isolation;
import dev.glasshive.server.workers.Loss;

/** A run or a load, on its way through a {@link RemoteWorker}. */
abstract class Errand {
    final Isolation isolation;

    /** How many callers' requests it holds; none for a load. */
    final int requests;

    final long arrivalNanos;

    Errand(Isolation isolation, int requests, long arrivalNanos) {
        this.isolation = isolation;
        this.requests = requests;
        this.arrivalNanos = arrivalNanos;
    }

    abstract boolean isLoad();

    abstract void send();

    abstract void lost(Loss loss);
}
