package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.crash.BlamedPayloads;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides what becomes of one queue's requests when their worker dies: most are retried, and a guilty one is blamed.
 */
final class CrashRetryHandler {
    private static final Logger LOG = LoggerFactory.getLogger(CrashRetryHandler.class);

    private final BatchQueue queue;
    private final BlamedPayloads blamed;

    CrashRetryHandler(BatchQueue queue, BlamedPayloads blamed) {
        this.queue = queue;
        this.blamed = blamed;
    }

    /** Fails the job, and returns true, if its input has been blamed. */
    boolean rejectIfBlamed(Job job) {
        boolean known = blamed.contains(job.request, job.form);
        if (known) {
            job.call.fail(new Refusal(
                    Outcome.WORKER_LOST,
                    "this input has crashed a worker with " + queue.title + " before, so it is refused"));
        }
        return known;
    }

    void onWorkerLoss(List<Job> jobs, WorkerLoss loss) {
        List<Job> retried = new ArrayList<>();
        for (Job job : jobs) {
            CrashSuspectState suspectState = Objects.requireNonNullElseGet(job.suspectState, CrashSuspectState::new);
            job.suspectState = suspectState;
            if (suspectState.isProvenBy(loss)) {
                blame(job, loss);
            } else if (!rejectIfBlamed(job)) {
                job.call.whenAbandoned(() -> retryDetached(job, suspectState));
                retried.add(job);
            }
        }
        queue.putBack(retried, false);
    }

    private void blame(Job job, WorkerLoss loss) {
        if (loss.involvement() == WorkerLoss.Involvement.KILL && blamed.recordFirstKill(job.request, job.form)) {
            job.call.fail(new Refusal(
                    Outcome.WORKER_LOST,
                    "the request is given up, since worker after worker was killed while " + queue.title
                            + " ran it; the last time, " + loss.getMessage()));
            return;
        }
        boolean quarantine = blamed.add(job.request, job.form, queue.timers.nanoTime());
        LOG.error(
                "{}: a request with {} is blamed, and its input is refused from now on: {}",
                queue.title,
                job.request.inputs(),
                loss.getMessage());
        queue.owner.blamed(BlamedPayloads.hashOf(job.request, job.form));
        if (quarantine) {
            queue.owner.quarantine(BlamedPayloads.TO_QUARANTINE + " different inputs crashed a worker within "
                    + BlamedPayloads.WINDOW.toMinutes() + " minutes; the last time, " + loss.getMessage());
        }
        job.call.fail(new Refusal(
                Outcome.WORKER_LOST, queue.title + " takes its worker down with this input: " + loss.getMessage()));
        queue.waiting.snapshot().forEach(this::rejectIfBlamed);
    }

    /**
     * Retries a suspect whose caller has gone. Otherwise a caller whose deadline is shorter than a restart could crash
     * workers for ever, and its input would never be blamed.
     */
    private void retryDetached(Job job, CrashSuspectState suspectState) {
        if (suspectState.claimDetachedRetry()) {
            Call call = job.call.newDetachedCall();
            call.attempt(() -> {
                call.lease().take(job.bytes);
                queue.owner.retry(job.copyFor(call, queue.timers.nanoTime()));
            });
        }
    }
}
