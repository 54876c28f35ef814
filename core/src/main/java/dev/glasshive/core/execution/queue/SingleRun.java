package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.ReplicaSlot;
import dev.glasshive.core.execution.verify.MergeCheck;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One request by itself. A merge check compares merged outputs with the outputs of such runs. */
final class SingleRun extends Run {
    private final Job job;
    private final @Nullable MergeCheck check;

    SingleRun(BatchQueue queue, ReplicaSlot slot, Job job) {
        super(queue, slot, List.of(job));
        this.job = job;
        this.check = job.check;
    }

    @Override
    InferenceRequest prepare() {
        return runsAllOutputs() ? new InferenceRequest(job.request.inputs(), queue.outputNames) : job.request;
    }

    @Override
    void deliver(List<Tensor> outputs, Map<String, Object> parameters, long now) {
        clearSuspect();
        countRows(job.rows == Rows.NONE || queue.countsRequestsAsRows ? 1 : job.rows);
        queue.waiting.recordOutputSize(outputs, job.rows);
        if (check != null) {
            queue.waiting.reportToCheck(job, new MergeCheck.Answer(outputs, parameters));
        }
        job.call.answer(check == null ? outputs : job.ownOutputs(outputs), parameters, now);
    }

    @Override
    void handleFailure(Outcome outcome, String reason) {
        if (outcome == Outcome.DEADLINE || outcome == Outcome.CANCELLED) {
            queue.waiting.reportToCheck(job, null);
            job.call.expire();
            return;
        }
        if (runsAllOutputs() && job.request.outputs().size() < queue.outputNames.size()) {
            // The fault may lie with an output that only the check asked for.
            queue.waiting.reportToCheck(job, null);
            queue.putBack(jobs, true);
            return;
        }
        clearSuspect();
        abandon(new Refusal(
                outcome, queue.title + (outcome == Outcome.INVALID ? " refuses the request: " : " failed: ") + reason));
    }

    @Override
    void handleLoss(WorkerLoss loss) {
        queue.waiting.reportToCheck(job, null);
        queue.crashHandler.onWorkerLoss(jobs, loss);
    }

    @Override
    void abandon(Refusal refusal) {
        if (check != null) {
            queue.waiting.reportToCheck(job, null);
        }
        super.abandon(refusal);
    }

    /**
     * A check covers every output, since later callers may ask for others. With an open signature those callers have
     * another form, which gets checks of its own.
     */
    private boolean runsAllOutputs() {
        return check != null && !job.form.isOpen();
    }

    private void clearSuspect() {
        CrashSuspectState suspectState = job.suspectState;
        if (suspectState != null) {
            suspectState.clear();
        }
    }
}
