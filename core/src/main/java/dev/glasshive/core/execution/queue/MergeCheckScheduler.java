package dev.glasshive.core.execution.queue;

import dev.glasshive.inference.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A queue's merge checks, of which one at most is under way. Guarded by the dispatcher's lock. */
final class MergeCheckScheduler {
    private final BatchQueue queue;
    private @Nullable MergeCheck check;
    private boolean dispatched;

    MergeCheckScheduler(BatchQueue queue) {
        this.queue = queue;
    }

    boolean isUnderWay() {
        return check != null;
    }

    /** Whether its single runs have all ended, so that the merged one is due. */
    boolean isReady() {
        return check != null && !dispatched && check.hasAllReports();
    }

    /** Null unless it {@link #isReady}. */
    @Nullable
    Run take(ReplicaSlot seat) {
        if (check == null || !isReady()) {
            return null;
        }
        dispatched = true;
        return new CheckRun(seat, check);
    }

    /** If the batch needs a check, this begins one, unless another is under way. */
    boolean mayRunMerged(BatchPlanner.Batch batch) {
        if (!queue.policy.isChecked()) {
            return true;
        }
        MergeVerdict.Standing standing = queue.policy.verdict().judge(batch.requests(), batch.rows());
        if (check != null || standing == MergeVerdict.Standing.TRUSTED) {
            return standing != MergeVerdict.Standing.UNPROVEN;
        }
        check = new MergeCheck(queue, batch, standing == MergeVerdict.Standing.SAMPLED);
        for (Job job : batch.jobs()) {
            job.alone = true;
            job.check = check;
        }
        return false;
    }

    /** Passes a job's single result, or null if it has none, to the check that waits for it. Takes the lock. */
    void report(Job job, @Nullable List<Tensor> outputs) {
        synchronized (queue.dispatcher) {
            if (job.check != null) {
                job.check.report(job, outputs);
                job.check = null;
            }
        }
    }

    /** Takes the lock. */
    void ended() {
        synchronized (queue.dispatcher) {
            check = null;
            dispatched = false;
        }
    }
}
