package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.ReplicaSlot;
import dev.glasshive.core.execution.verify.MergeVerdict;
import dev.glasshive.core.execution.verify.NearTies;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Several requests in one run: their rows are joined or, if only identical requests are trusted, one stands for all. If
 * the run fails they are retried singly, so that only a faulty request fails.
 */
final class MergedRun extends Run {
    private final BatchPlanner.Plan plan;
    private final MergeVerdict.Trust trust;
    private final long[] rows;

    MergedRun(BatchQueue queue, ReplicaSlot slot, BatchPlanner.Plan plan, MergeVerdict.Trust trust) {
        super(queue, slot, plan.jobs());
        this.plan = plan;
        this.trust = trust;
        this.rows = new long[jobs.size()];
        Arrays.setAll(rows, i -> jobs.get(i).rows);
    }

    @Override
    @Nullable
    InferenceRequest prepare() {
        List<InferenceRequest> requests = new ArrayList<>(jobs.size());
        Set<String> wanted = new LinkedHashSet<>();
        for (Job job : jobs) {
            requests.add(job.request);
            wanted.addAll(job.request.outputs());
        }
        if (!trust.isUnconditional()) {
            // This compares tensors, which the queue could not do under the dispatcher's lock.
            if (!trust.covers(requests)) {
                queue.waiting.reject(plan);
                return null;
            }
            queue.waiting.confirm(plan);
        }
        if (trust.identicalOnly()) {
            requests = requests.subList(0, 1);
        }
        if (queue.signature().open()) {
            return Rows.joinOpen(requests);
        }
        // The search for near ties needs the scores, even if the callers ask only for labels.
        boolean all = mayTipLabels() && NearTies.hasLabels(queue.signature());
        return new InferenceRequest(Rows.join(requests), all ? queue.outputNames : List.copyOf(wanted));
    }

    @Override
    void deliver(List<Tensor> outputs, Map<String, Object> parameters, long now) {
        String mismatch = trust.identicalOnly() ? null : Rows.mismatch(outputs, rows);
        if (mismatch != null && queue.policy.isChecked()) {
            queue.policy.verdict().disable(mismatch);
        }
        // A check may also have switched merging off while this run was in flight.
        if (mismatch != null || queue.policy.reasonOff() != null) {
            queue.putBack(jobs, true);
            return;
        }
        List<List<Tensor>> shares =
                trust.identicalOnly() ? Collections.nCopies(rows.length, outputs) : Rows.split(outputs, rows);
        long answered = Arrays.stream(rows).sum();
        queue.waiting.recordOutputSize(outputs, trust.identicalOnly() ? rows[0] : answered);
        List<Job> tied = new ArrayList<>(0);
        for (int i = 0; i < rows.length; i++) {
            if (mayTipLabels() && NearTies.couldChangeLabel(queue.signature(), shares.get(i))) {
                tied.add(jobs.get(i));
                answered -= rows[i];
            }
        }
        if (answered > 0) {
            countRows(answered);
        }
        for (int i = 0; i < rows.length; i++) {
            Job job = jobs.get(i);
            if (!tied.contains(job)) {
                job.call.answer(job.ownOutputs(shares.get(i)), parameters, now);
            }
        }
        if (!tied.isEmpty()) {
            queue.putBack(tied, true);
        }
    }

    @Override
    void handleFailure(Outcome outcome, String reason) {
        queue.putBack(jobs, true);
    }

    @Override
    void handleLoss(WorkerLoss loss) {
        queue.policy.verdict().recordLoss(loss);
        queue.crashHandler.onWorkerLoss(jobs, loss);
    }

    /** Joining rows changes the last digits of scores, which matters unless the operator has vouched for the model. */
    private boolean mayTipLabels() {
        return queue.policy.isChecked() && !trust.identicalOnly();
    }
}
