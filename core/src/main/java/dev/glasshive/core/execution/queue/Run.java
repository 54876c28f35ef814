package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.ReplicaSlot;
import dev.glasshive.core.execution.dispatch.RunSource;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One use of a compute slot. However the run ends, it gives the slot back. */
abstract class Run implements RunSource.PendingRun, Replica.RunListener {
    final BatchQueue queue;

    /** The jobs that wait for this run. */
    final List<Job> jobs;

    private final ReplicaSlot slot;
    private volatile @Nullable Runnable stop;
    private volatile long startNanos;
    private long waitedNanos;
    private OptionalLong computeNanos = OptionalLong.empty();
    private long countedNanos;

    /** The thread that is inside {@link #start}. Each thread compares it only with itself, so it need not be volatile. */
    private @Nullable Thread starter;

    Run(BatchQueue queue, ReplicaSlot slot, List<Job> jobs) {
        this.slot = slot;
        this.queue = queue;
        this.jobs = jobs;
    }

    /** Builds the worker's request, or returns null if the run should not take place after all. */
    abstract @Nullable InferenceRequest prepare();

    abstract void deliver(List<Tensor> outputs, Map<String, Object> parameters, long now);

    abstract void handleFailure(Outcome outcome, String reason);

    abstract void handleLoss(WorkerLoss loss);

    /** Runs before the slot is given back, however the run has ended, and also if it did not start. */
    void onEnd() {}

    /** Fails the jobs because of the server and not the model, most likely for lack of memory. */
    void abandon(Refusal refusal) {
        jobs.forEach(job -> job.call.fail(refusal));
    }

    /** Counts the rows that the run answers. Only {@link #deliver} may call this. */
    final void countRows(long rows) {
        queue.meters.ran(rows, countedNanos);
    }

    /** The time after which no caller waits for the run. */
    long deadlineNanos(long now) {
        long longest = 0;
        for (Job job : jobs) {
            longest = Math.max(longest, job.call.deadlineNanos() - now);
        }
        return now + longest;
    }

    @Override
    public final boolean start(Batch.Pace pace) {
        try {
            InferenceRequest request = prepare();
            if (request == null) {
                onEnd();
                return false;
            }
            long now = enter(Stage.WORKER_QUEUE);
            startNanos = now;
            jobs.forEach(job -> job.run = this);
            Isolation isolation = jobs.size() == 1 ? jobs.get(0).isolation() : Isolation.NONE;
            starter = Thread.currentThread();
            stop = slot.replica().run(new Batch(request, jobs.size(), deadlineNanos(now), isolation, pace), this);
        } catch (RuntimeException | Error e) {
            abandon(Refusal.of(e));
            onEnd();
            return false;
        } finally {
            starter = null;
        }
        stopIfUnwanted();
        return true;
    }

    /** Terminates the run if all of its requests have expired or left. */
    final void stopIfUnwanted() {
        for (Job job : jobs) {
            if (!job.call.hasEnded() || job.run != this) {
                return;
            }
        }
        Runnable stopper = stop;
        if (stopper != null && !jobs.isEmpty()) {
            stopper.run();
        }
    }

    @Override
    public final void started() {
        startNanos = enter(Stage.COMPUTE);
    }

    @Override
    public final void measured(long waited, long computed) {
        waitedNanos = waited;
        computeNanos = OptionalLong.of(computed);
    }

    @Override
    public final void succeeded(List<Tensor> outputs, Map<String, Object> parameters) {
        long now = queue.timers.nanoTime();
        finish(now, true, () -> deliver(outputs, parameters, now));
    }

    @Override
    public final void failed(Outcome outcome, String reason) {
        finish(queue.timers.nanoTime(), true, () -> handleFailure(outcome, reason));
    }

    @Override
    public final void returned() {
        finish(queue.timers.nanoTime(), false, () -> queue.putBack(jobs, false));
    }

    @Override
    public final void lost(WorkerLoss loss) {
        finish(queue.timers.nanoTime(), false, () -> handleLoss(loss));
    }

    private void finish(long now, boolean ran, Runnable ending) {
        long elapsed = now - startNanos;
        long computed = Math.min(elapsed, computeNanos.orElse(elapsed));
        long waited = Math.min(elapsed - computed, waitedNanos);
        countedNanos = computed;
        try {
            for (Job job : jobs) {
                job.run = null;
                if (ran) {
                    job.explainWait(now);
                }
                if (computeNanos.isPresent()) {
                    job.call.divideCompute(now, waited, elapsed - computed - waited);
                }
            }
            if (ran) {
                queue.meters.attribution().stats().addRun(now, computed);
            }
            ending.run();
        } catch (RuntimeException | Error e) {
            abandon(Refusal.of(e));
        } finally {
            onEnd();
            queue.dispatcher.free(
                    slot, ran ? OptionalLong.of(computed) : OptionalLong.empty(), ran ? elapsed - waited : 0);
            // A run that has ended inside the dispatcher's loop must not start another loop, or the stack would grow
            // with the backlog.
            if (starter != Thread.currentThread()) {
                queue.dispatcher.dispatch();
            }
        }
    }

    private long enter(Stage stage) {
        long now = queue.timers.nanoTime();
        for (Job job : jobs) {
            job.call.enter(stage, now);
        }
        return now;
    }
}
