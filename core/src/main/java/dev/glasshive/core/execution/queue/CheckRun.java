package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The merged run of a {@link MergeCheck}. No caller waits for it or sees its result. */
final class CheckRun extends Run {
    private final MergeCheck check;

    CheckRun(ReplicaSlot seat, MergeCheck check) {
        super(seat, List.of());
        this.check = check;
    }

    @Override
    long deadlineNanos(long now) {
        return now + check.allowedNanos();
    }

    @Override
    @Nullable
    InferenceRequest prepare() {
        InferenceRequest merged = check.merged();
        if (merged == null) {
            queue.checks.ended();
        }
        return merged;
    }

    @Override
    void deliver(List<Tensor> outputs, long now) {
        check.judge(outputs);
        queue.checks.ended();
    }

    @Override
    void handleFailure(Outcome outcome, String reason) {
        // A copy that was freed meanwhile says nothing about the file.
        if (outcome == Outcome.RUNTIME_ERROR && !queue.isReleased()) {
            queue.policy.verdict().object("requests that succeed alone failed in a batch: " + reason);
        }
        queue.checks.ended();
    }

    @Override
    void handleLoss(@Nullable WorkerLoss loss) {
        if (loss != null) {
            queue.policy.verdict().noteLoss(loss);
        }
        queue.checks.ended();
    }

    @Override
    void abandon(Refusal refusal) {
        queue.checks.ended();
    }
}
