package dev.glasshive.core.execution.queue;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.execution.dispatch.ReplicaSet;
import dev.glasshive.core.execution.dispatch.ReplicaSlot;
import dev.glasshive.core.execution.dispatch.RunSource;
import dev.glasshive.core.execution.verify.MergeCheck;
import dev.glasshive.core.execution.verify.MergeVerdict;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that wait in a {@link BatchQueue}, and the choice of the next run: one job, a merged batch, or the merged
 * run of a check. This is the part of a queue that the dispatcher's lock guards, and it never reads a tensor's data.
 */
final class JobQueue implements RunSource {
    final ReplicaSet replicas;

    // These three are written under the dispatcher's lock, and read without it.
    volatile long arrivals;
    volatile long lastWaitNanos;
    volatile long lastUsedNanos;

    private final BatchQueue queue;
    private final Dispatcher dispatcher;
    private final ModelSettings settings;

    /** As measured in the last run. */
    private volatile long outputBytesPerRow = 1;

    private volatile long lastExpiryNanos;

    @GuardedBy("dispatcher")
    private final Deque<Job> jobs = new ArrayDeque<>(1);

    @GuardedBy("dispatcher")
    private boolean closed;

    /** The merge check in progress. A queue has one at a time. */
    @GuardedBy("dispatcher")
    private @Nullable MergeCheck check;

    @GuardedBy("dispatcher")
    private boolean checkRunStarted;

    JobQueue(BatchQueue queue, ModelSource source, Replica first) {
        this.queue = queue;
        this.dispatcher = queue.dispatcher;
        this.settings = source.settings();
        this.lastUsedNanos = queue.timers.nanoTime();
        this.lastExpiryNanos = lastUsedNanos;
        this.replicas = new ReplicaSet(
                dispatcher, source.name(), settings.limits().maxConcurrency().orElse(Integer.MAX_VALUE), this, first);
    }

    int size() {
        synchronized (dispatcher) {
            return jobs.size();
        }
    }

    List<Job> snapshot() {
        synchronized (dispatcher) {
            return List.copyOf(jobs);
        }
    }

    /**
     * Adds a job and dispatches. Returns false if the queue is closed.
     *
     * @throws Refusal if {@code limited} and the queue is full
     */
    boolean add(Job job, boolean limited) {
        boolean filled;
        synchronized (dispatcher) {
            if (closed) {
                return false;
            }
            append(job, limited);
            filled = jobs.size() >= settings.maxQueue() || queue.queuePolicy.isFull(jobs, job.level);
        }
        if (filled || replicas.runsInline(job.request)) {
            // Waiting for the end of the event loop's turn could refuse the next request though a slot is free. And an
            // inline run gains less from merging than from staying on the thread that has read it.
            dispatcher.dispatch();
        } else {
            dispatcher.dispatchAfterTurn();
        }
        return true;
    }

    /** As {@link BatchQueue#putBack}. Returns false if the queue is closed. Freeing the run's slot dispatches. */
    boolean putBack(List<Job> unfinished, boolean singly) {
        synchronized (dispatcher) {
            long now = queue.timers.nanoTime();
            for (int i = unfinished.size() - 1; i >= 0; i--) {
                Job job = unfinished.get(i);
                job.alone |= singly || job.isSuspect();
                job.queued = true;
                jobs.addFirst(job);
                job.call.enter(Stage.BATCH_QUEUE, now);
                if (closed || job.call.hasEnded()) {
                    drop(job, now);
                }
            }
            return !closed;
        }
    }

    /** Removes a job whose call has ended, if it still waits. */
    void withdraw(Job job) {
        if (job.call.outcome() == Outcome.DEADLINE) {
            lastExpiryNanos = queue.timers.nanoTime();
        }
        if (job.queued) {
            synchronized (dispatcher) {
                long now = queue.timers.nanoTime();
                if (job.queued) {
                    drop(job, now);
                    dispatcher.update(replicas, now);
                }
            }
            dispatcher.dispatch();
        }
    }

    /** Refuses all later jobs, and removes and returns those that wait. */
    List<Job> close() {
        synchronized (dispatcher) {
            closed = true;
            long now = queue.timers.nanoTime();
            List<Job> removed = List.copyOf(jobs);
            for (Job job : removed) {
                drop(job, now);
            }
            dispatcher.update(replicas, now);
            return removed;
        }
    }

    @Override
    @GuardedBy("dispatcher")
    public OptionalLong readyIn(long now, boolean mayDelay) {
        if (isCheckRunDue()) {
            return OptionalLong.of(0);
        }
        if (jobs.isEmpty()) {
            return OptionalLong.empty();
        }
        if (!mayDelay || settings.maxBatchDelay().isZero() || queue.policy.reasonOff() != null) {
            return OptionalLong.of(0);
        }
        BatchPlanner.Plan plan = plan();
        return OptionalLong.of(
                plan.full() || plan.rows() >= settings.imported().enoughRows()
                        ? 0
                        : plan.dueNanos(settings.maxBatchDelay().toNanos()) - now);
    }

    @Override
    @GuardedBy("dispatcher")
    public boolean gainsNothingByWaiting() {
        Job first = jobs.peekFirst();
        return first == null
                || first.alone
                || check != null
                || jobs.size() >= Math.min(maxRows(), settings.imported().maxBatchRequests());
    }

    @Override
    @GuardedBy("dispatcher")
    public @Nullable Run take(ReplicaSlot slot, long now, List<Call> expired) {
        if (check != null && isCheckRunDue()) {
            checkRunStarted = true;
            return new CheckRun(queue, slot, check);
        }
        Priorities.deferLate(jobs, lastExpiryNanos, now);
        BatchPlanner.Plan plan = plan();
        for (Job job : plan.jobs()) {
            if (job.call.hasEnded() || job.call.deadlineNanos() - now <= 0) {
                drop(job, now);
                expired.add(job.call);
            }
        }
        if (!expired.isEmpty()) {
            return null;
        }
        MergeVerdict.Trust trust = plan.jobs().size() > 1 ? trustOrBeginCheck(plan) : null;
        if (trust == null) {
            Job first = jobs.getFirst();
            remove(first);
            endWait(first, now);
            return new SingleRun(queue, slot, first);
        }
        for (Job job : plan.jobs()) {
            remove(job);
            if (trust.isUnconditional()) {
                endWait(job, now);
            }
        }
        return new MergedRun(queue, slot, plan, trust);
    }

    @Override
    public void backlogged() {
        queue.owner.backlogged();
    }

    /** Ends the wait of a batch that was taken on a condition, which its inputs have met. */
    void confirm(BatchPlanner.Plan plan) {
        synchronized (dispatcher) {
            long now = queue.timers.nanoTime();
            for (Job job : plan.jobs()) {
                endWait(job, now);
            }
        }
    }

    /** Puts back a batch that was taken on a condition, which its inputs have not met. Its first job runs singly. */
    void reject(BatchPlanner.Plan plan) {
        synchronized (dispatcher) {
            plan.jobs().get(0).alone = true;
            if (check == null) {
                beginCheck(plan, false);
            }
        }
        queue.putBack(plan.jobs(), false);
    }

    /** Gives the answer of a job's single run, or null if there is none, to the check that waits for it, if any. */
    void reportToCheck(Job job, MergeCheck.@Nullable Answer answer) {
        synchronized (dispatcher) {
            if (job.check != null) {
                job.check.report(job.request, answer);
                job.check = null;
            }
        }
    }

    void endCheck() {
        synchronized (dispatcher) {
            check = null;
            checkRunStarted = false;
        }
    }

    void recordOutputSize(List<Tensor> outputs, long rows) {
        outputBytesPerRow = Math.max(1, Elements.totalBytes(outputs) / Math.max(1, rows));
    }

    @GuardedBy("dispatcher")
    @SuppressWarnings("NonAtomicVolatileUpdate") // The lock admits one writer at a time.
    private void append(Job job, boolean limited) {
        if (!job.waitEnded) {
            queue.meters.arrived(jobs.size());
        }
        if (limited && queue.queuePolicy.isFull(jobs, job.level)) {
            throw queue.queuePolicy.full(job.level);
        }
        if (limited && jobs.size() >= settings.maxQueue()) {
            throw BatchQueue.full(queue.title, settings);
        }
        job.queued = true;
        if (job.call.whenEnded(() -> queue.onCallEnded(job))) {
            job.call.enter(Stage.BATCH_QUEUE, job.arrivalNanos);
            Priorities.insert(jobs, job);
            if (job.queueTimeoutNanos != 0) {
                job.queueTimeout = queue.timers.after(job.queueTimeoutNanos, () -> timeOut(job));
            }
            job.wait = replicas.beginWait(job.arrivalNanos);
            arrivals++;
            if (job.arrivalNanos - lastUsedNanos > 0) {
                lastUsedNanos = job.arrivalNanos;
            }
            dispatcher.update(replicas, job.arrivalNanos);
        }
    }

    private void timeOut(Job job) {
        synchronized (dispatcher) {
            if (job.waitEnded) {
                return;
            }
        }
        job.call.fail(queue.queuePolicy.waitedTooLong(job));
    }

    @GuardedBy("dispatcher")
    private BatchPlanner.Plan plan() {
        return BatchPlanner.plan(jobs, maxRows(), settings.imported().maxBatchRequests());
    }

    /** A merged run's whole output is held before it is split, so a model with large outputs gets small batches. */
    private int maxRows() {
        long fitting = Math.max(1, BatchPlanner.MAX_BATCH_BYTES / outputBytesPerRow);
        return queue.policy.reasonOff() == null ? (int) Math.min(settings.maxBatchRows(), fitting) : 1;
    }

    /** Returns null if the batch must not run merged, because it is unproven or has become a check. */
    @GuardedBy("dispatcher")
    private MergeVerdict.@Nullable Trust trustOrBeginCheck(BatchPlanner.Plan plan) {
        if (!queue.policy.isChecked()) {
            return MergeVerdict.Trust.UNCONDITIONAL;
        }
        MergeVerdict verdict = queue.policy.verdict();
        Job first = plan.jobs().get(0);
        MergeVerdict.Trust trust = verdict.trustFor(first.form, first.request.inputs(), plan.rows());
        boolean sample = trust != null && verdict.countTowardsSample();
        if (check == null && (trust == null || sample)) {
            beginCheck(plan, sample);
            return null;
        }
        return trust;
    }

    @GuardedBy("dispatcher")
    private void beginCheck(BatchPlanner.Plan plan, boolean sample) {
        check = new MergeCheck(
                queue.policy.verdict(),
                queue.signature(),
                plan.jobs().get(0).form,
                plan.jobs().size(),
                plan.rows(),
                plan.longestTimeoutNanos(),
                sample);
        for (Job job : plan.jobs()) {
            job.alone = true;
            job.check = check;
        }
    }

    @GuardedBy("dispatcher")
    private boolean isCheckRunDue() {
        return check != null && !checkRunStarted && check.hasAllReports();
    }

    /** Removes a job that will not run here. */
    @GuardedBy("dispatcher")
    private void drop(Job job, long now) {
        remove(job);
        endWait(job, now);
        reportToCheck(job, null);
    }

    @GuardedBy("dispatcher")
    private void remove(Job job) {
        jobs.remove(job);
        job.queued = false;
    }

    @GuardedBy("dispatcher")
    private void endWait(Job job, long now) {
        if (!job.waitEnded) {
            job.waitEnded = true;
            if (job.queueTimeout != null) {
                job.queueTimeout.cancel();
            }
            lastWaitNanos = now - job.arrivalNanos;
            queue.meters.left(lastWaitNanos);
        }
    }
}
