package dev.glasshive.core.execution;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.host.ModelFacts;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A loaded model, wherever it is. No method blocks. */
public interface Replica {
    /** Hears of one run, on the worker's threads. One of the last four methods is called, once. */
    interface RunListener {
        /** The run has left the server's hands, or in the server's own process, has its thread. */
        void started();

        /** What another process measured of the time since {@link #started}. The rest was spent on the way. */
        void measured(long waitedNanos, long computeNanos);

        void succeeded(List<Tensor> outputs);

        void failed(Outcome outcome, String reason);

        /** It was sent ahead, and has not been run. */
        void returned();

        void lost(WorkerLoss loss);
    }

    Worker worker();

    ModelFacts facts();

    /** Starts a run. The result asks it to stop, after which the listener still hears of its end. */
    Runnable run(Batch batch, RunListener listener);

    /** Completes, with how, if the worker dies while it holds the copy, before any run hears of that. */
    CompletableFuture<String> lost();

    /** Completes when its memory is free again, after a release or a loss. */
    CompletableFuture<?> gone();

    /** Frees the copy. It must have no run under way. */
    void release();
}
