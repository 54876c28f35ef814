package dev.glasshive.core.execution;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Keeps the way in which a run has ended. */
public final class RecordingListener implements Replica.RunListener {
    public final CompletableFuture<String> end = new CompletableFuture<>();
    private final Runnable onStart;

    public RecordingListener(Runnable onStart) {
        this.onStart = onStart;
    }

    @Override
    public void started() {
        onStart.run();
    }

    @Override
    public void measured(long waitedNanos, long computeNanos) {}

    @Override
    public void succeeded(List<Tensor> outputs, Map<String, Object> parameters) {
        end.complete("succeeded");
    }

    @Override
    public void failed(Outcome outcome, String reason) {
        end.complete("failed: " + outcome);
    }

    @Override
    public void returned() {
        end.complete("returned");
    }

    @Override
    public void lost(WorkerLoss loss) {
        end.complete("lost: " + loss.involvement());
    }
}
