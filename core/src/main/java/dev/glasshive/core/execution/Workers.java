package dev.glasshive.core.execution;

import dev.glasshive.inference.ModelException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** All of a server's workers. They report to the {@link WorkerEvents} as they start and die. */
public interface Workers extends AutoCloseable {
    /** Starts the workers. The future fails with a {@link ModelException} if one of them cannot start. */
    CompletableFuture<?> start();

    /** Why no worker can start, or empty if one is running or is expected to be soon. */
    Optional<String> outage();

    /** Sets the listener that runs whenever {@link #outage} may have changed. */
    default void watchOutage(Runnable listener) {}

    /** The figures of the server's RPC agent. There are none without worker processes. */
    default Map<String, Number> agentFigures() {
        return Map.of();
    }

    /** The status of each worker process. */
    List<WorkerStatus> statuses();

    @Override
    void close();
}
