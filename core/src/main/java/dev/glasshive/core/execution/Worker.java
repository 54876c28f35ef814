package dev.glasshive.core.execution;

import dev.glasshive.inference.ModelException;
import java.util.concurrent.CompletableFuture;

/** A place where models live and run: one worker process for its life, or the server's own. No method blocks. */
public interface Worker {
    /** The number of its slot, which a replacement keeps. */
    int id();

    /** The runs that it has been given and has not ended. */
    int runs();

    /** Loads a model without holding up any run. The future fails with a {@link ModelException} or a {@link dev.glasshive.core.execution.crash.WorkerLoss}. */
    CompletableFuture<Replica> load(LoadSpec spec);
}
