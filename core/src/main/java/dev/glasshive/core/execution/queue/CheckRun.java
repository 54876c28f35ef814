package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.ReplicaSlot;
import dev.glasshive.core.execution.verify.MergeCheck;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The merged run of a {@link MergeCheck}. No caller waits for it or sees its result. */
final class CheckRun extends Run {
    private final MergeCheck check;

    CheckRun(BatchQueue queue, ReplicaSlot slot, MergeCheck check) {
        super(queue, slot, List.of());
        this.check = check;
    }

    @Override
    long deadlineNanos(long now) {
        return now + check.timeoutNanos();
    }

    @Override
    @Nullable
    InferenceRequest prepare() {
        return check.merged(queue.outputNames);
    }

    @Override
    void deliver(List<Tensor> outputs, Map<String, Object> parameters, long now) {
        check.compare(outputs, parameters);
    }

    @Override
    void handleFailure(Outcome outcome, String reason) {
        // A failure of a replica that has been released meanwhile says nothing about the file.
        if ((outcome == Outcome.RUNTIME_ERROR || outcome == Outcome.INVALID) && !queue.isReleased()) {
            queue.policy.verdict().disable("requests that succeed alone failed in a batch: " + reason);
        }
    }

    @Override
    void handleLoss(WorkerLoss loss) {
        queue.policy.verdict().recordLoss(loss);
    }

    @Override
    void onEnd() {
        queue.waiting.endCheck();
    }
}
