package dev.glasshive.core.execution;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.plugin.Demand;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/**
 * Starts the workers of pools. No method blocks, and the futures fail with a {@link ModelException}. What a call provides
 * is kept at least until {@code ended} completes, which it must when the replica has gone or has failed to load.
 */
public interface PoolStarter {
    /** Gives the interpreter of a packed environment, which has this stamp now. */
    CompletableFuture<Path> unpack(Path tarball, FileStamp stamp, CompletableFuture<?> ended);

    /**
     * Starts a worker if the pool has none that suits the replica, and may grow. The future completes when the replica
     * can be placed.
     */
    CompletableFuture<?> provide(WorkerPool pool, ModelSource source, Demand.Need need, CompletableFuture<?> ended);
}
