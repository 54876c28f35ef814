package dev.glasshive.worker.host;

import dev.glasshive.common.Values;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Makes a run fail when it allocates too much. Concurrent runs share one allowance, so a run that fails beside others
 * is tried again when they have freed their part. Thread-safe.
 */
final class RunMemoryGuard {
    private static final int MAX_RETRIES = 8;
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    final AllocationWatch watch;

    private final RunMemory plan;
    private final Runnable trim;

    /** Runs that have failed beside each other try again one at a time. */
    private final Semaphore retryTurn = new Semaphore(1);

    /** How many runs of each model have that turn or wait for it. */
    private final Map<LoadedModel, Integer> retrying = new ConcurrentHashMap<>();

    /** One attempt at a run. */
    interface Attempt {
        List<Tensor> run(Cancellation cancellation) throws ModelException;
    }

    RunMemoryGuard(RunMemory plan, Runnable trim) {
        this.plan = plan;
        this.watch = new AllocationWatch(plan.totalBytes());
        this.trim = trim;
    }

    static boolean isOutOfMemory(Throwable failure) {
        return failure instanceof OutOfMemoryError || failure.getCause() instanceof OutOfMemoryError;
    }

    String describeLimit() {
        return "--run-memory (" + Values.formatSize(plan.runBytes()) + ")";
    }

    /** Runs, and tries again if the memory may have been missing only because other runs held it. */
    List<Tensor> run(LoadedModel model, Attempt attempt, Cancellation cancellation) throws ModelException {
        // A model's new runs would otherwise take the memory that its earlier ones are waiting for.
        if (retrying.isEmpty() || !retrying.containsKey(model)) {
            try {
                return runOnce(attempt, cancellation);
            } catch (OutOfMemoryError e) {
                freeMemory();
            }
        }
        retrying.merge(model, 1, Integer::sum);
        try {
            return retryInTurn(attempt, cancellation);
        } finally {
            retrying.compute(model, (same, count) -> count == null || count == 1 ? null : count - 1);
        }
    }

    private List<Tensor> retryInTurn(Attempt attempt, Cancellation cancellation) throws ModelException {
        await(retryTurn::tryAcquire, cancellation);
        try {
            for (int retries = 1; ; retries++) {
                await(() -> !watch.isHeld(), cancellation);
                try {
                    return runOnce(attempt, cancellation);
                } catch (OutOfMemoryError e) {
                    freeMemory();
                    if (retries == MAX_RETRIES || !watch.isHeld()) {
                        throw new ModelException(
                                "the run needs more memory than " + describeLimit() + " allows: " + e.getMessage(), e);
                    }
                }
            }
        } finally {
            retryTurn.release();
        }
    }

    private List<Tensor> runOnce(Attempt attempt, Cancellation cancellation) throws ModelException {
        AllocationWatch.Run run = watch.begin();
        try (run) {
            cancellation.onCancel(run.cancellation::cancel);
            return attempt.run(run.cancellation);
        } catch (ModelException e) {
            if (e.getCause() instanceof OutOfMemoryError cause) {
                throw cause;
            }
            if (run.isStopped()) {
                throw new OutOfMemoryError("it was stopped while it grew");
            }
            throw e;
        }
    }

    /** Keeps the next attempt from starting at the size that the failed one had reached. */
    private void freeMemory() {
        trim.run();
        watch.measure();
    }

    /** The wait ends at the run's deadline, which cancels it. */
    private void await(BooleanSupplier condition, Cancellation cancellation) throws ModelException {
        while (!condition.getAsBoolean()) {
            if (cancellation.isCancelled()) {
                throw new ModelException("the run was cancelled while others held " + describeLimit());
            }
            LockSupport.parkNanos(POLL_NANOS);
        }
    }
}
