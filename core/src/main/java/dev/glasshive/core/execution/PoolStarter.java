package dev.glasshive.core.execution;

import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.plugin.Demand;
import java.util.concurrent.CompletableFuture;

/** Starts the workers of pools. */
public interface PoolStarter {
    /**
     * Starts a worker if the pool has none that suits the replica, and may grow. This does not block. The future
     * completes when the replica can be placed, or fails with a {@link ModelException} if the worker does not start.
     */
    CompletableFuture<?> provide(WorkerPool pool, ModelSource source, Demand.Need need);
}
