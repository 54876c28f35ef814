package dev.glasshive.core.execution;

import dev.glasshive.inference.ModelException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** All of a server's workers. They tell the {@link WorkerEvents} as they come and go. */
public interface Workers extends AutoCloseable {
    /** Completes when each has started once, and fails with a {@link ModelException} if one cannot. */
    CompletableFuture<?> start();

    /** Why nothing can be served for now; empty if something can, or soon will. */
    Optional<String> outage();

    /** Sets who is told whenever {@link #outage} may have changed. */
    default void watchOutage(Runnable listener) {}

    /** Those of the server's end of the link; none without worker processes. */
    default Map<String, Number> agentFigures() {
        return Map.of();
    }

    /** One for each worker process. */
    List<WorkerStatus> statuses();

    @Override
    void close();
}
