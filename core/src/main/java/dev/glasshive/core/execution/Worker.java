package dev.glasshive.core.execution;

import dev.glasshive.inference.ModelException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A process that loads and runs models: one worker process until it dies, or the server's own. No method blocks. */
public interface Worker {
    /** The id of the server's own process, where it runs models beside worker processes. Without any, its id is 0. */
    int SERVER = -1;

    /** The worker's number, which the process that replaces it keeps. */
    int id();

    /** Empty for a JVM. */
    default Optional<WorkerPool> pool() {
        return Optional.empty();
    }

    /** How many runs the worker has been given that have not ended. */
    int runs();

    /**
     * Loads a model without holding up any run. The future fails with a {@link ModelException} or a
     * {@link dev.glasshive.core.execution.crash.WorkerLoss}.
     */
    CompletableFuture<Replica> load(LoadSpec spec);
}
