package dev.glasshive.server.workers;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.server.repository.FileStamp;
import dev.glasshive.server.support.Outcome;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A loaded model, wherever it is. No method blocks. */
public interface ModelCopy {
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

        void lost(Loss loss);
    }

    /**
     * What a load has found out about a model.
     *
     * @param labels from the label files of its config.pbtxt, by output
     * @param stamp of its files as the load ended
     * @param bytes the memory that it takes
     */
    record Facts(
            Signature signature,
            Map<String, List<String>> labels,
            Optional<String> mergeHazard,
            FileStamp stamp,
            long bytes) {}

    Worker worker();

    Facts facts();

    /** Starts a run. The result asks it to stop, after which the listener still hears of its end. */
    Runnable run(Batch batch, RunListener listener);

    /** Completes, with how, if the worker dies while it holds the copy, before any run hears of that. */
    CompletableFuture<String> lost();

    /** Completes when its memory is free again, after a release or a loss. */
    CompletableFuture<?> gone();

    /** Frees the copy. It must have no run under way. */
    void release();
}
