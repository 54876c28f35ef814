package dev.glasshive.core.execution;

/** The events of workers, for the code that places models on them. No method may block. */
public interface WorkerEvents {
    void up(Worker worker);

    /** The worker has died. This is called before its replicas, runs and loads report the loss. */
    void down(Worker worker);

    /** A pool's worker is down and is not replaced. Its id may come up again in another pool. */
    void removed(int id);

    /** The worker has missed a heartbeat or is held up by a load, or that has ended. */
    void silent(Worker worker, boolean silent);

    /** Gives the worker's latest {@link dev.glasshive.worker.host.ModelHost#excessBytes}. */
    void measured(Worker worker, long excessBytes);
}
