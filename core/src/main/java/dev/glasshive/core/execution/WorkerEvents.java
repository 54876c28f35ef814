package dev.glasshive.core.execution;

/** What the workers tell whoever places models on them. No method blocks. */
public interface WorkerEvents {
    void up(Worker worker);

    /** Before its copies and errands hear of it. */
    void down(Worker worker);

    /** It has missed a pulse, or has answered again. */
    void silent(Worker worker, boolean silent);

    /** See {@link dev.glasshive.worker.host.ModelHost#excessBytes}. */
    void measured(Worker worker, long excessBytes);
}
