package dev.glasshive.core.execution;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.host.ModelFacts;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongPredicate;

/** One loaded instance of a model, in a worker process or in the server's own. No method blocks. */
public interface Replica {
    /** Receives the events of one run, on the worker's threads. Exactly one of the last four methods is called. */
    interface RunListener {
        /** The run has been sent to a worker process, or has got its thread in the server's own. */
        void started();

        /** Gives the times that a worker process measured. The rest of the time since the start was transport. */
        void measured(long waitedNanos, long computeNanos);

        /** {@code parameters} are those of the reply as a whole. */
        void succeeded(List<Tensor> outputs, Map<String, Object> parameters);

        void failed(Outcome outcome, String reason);

        /** The run did not take place: it was sent ahead and found no slot, or was stopped before it was sent. */
        void returned();

        void lost(WorkerLoss loss);
    }

    Worker worker();

    ModelFacts facts();

    /**
     * Starts a run, and returns an action that asks it to stop. A stopped run still reports its end to the listener.
     * A run that takes place {@linkplain #runsInline inline} has ended when this returns.
     */
    Runnable run(Batch batch, RunListener listener);

    /** Whether this request is known to take less time than a hand-over is worth, so that an event loop runs it itself. */
    default boolean runsInline(InferenceRequest request) {
        return false;
    }

    /** Completes with the cause if the worker dies while it holds this replica, before any run reports the loss. */
    CompletableFuture<String> lost();

    /** Completes when the replica's memory is free again, after a release or a loss. */
    CompletableFuture<?> gone();

    /**
     * Sets who is told the memory that the replica's runs have kept, where a worker can measure that. The listener returns
     * whether it charges those bytes to the replica. If it does not, they are part of the worker's excess.
     */
    default void watchGrowth(LongPredicate listener) {}

    /** Frees the replica, which must have no run in flight. */
    void release();
}
