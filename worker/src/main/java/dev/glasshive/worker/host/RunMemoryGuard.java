package dev.glasshive.worker.host;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.ResidentMemory;
import dev.glasshive.common.Values;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes a run fail when it allocates more than the process has been planned for. The kernel limits only the process as
 * a whole, so the limit follows the models that come and go, and concurrent runs share what is left. Thread-safe.
 */
final class RunMemoryGuard {
    /** A JVM crashes when an allocation of its own fails, so it gets this much even in a process that is over its plan. */
    private static final long LEAST_ROOM_BYTES = 32 << 20;

    private static final int MAX_RETRIES = 8;
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private final RunMemory plan;
    private final Runnable trim;
    private final Set<Cancellation> running = ConcurrentHashMap.newKeySet();

    /** Runs that have failed beside each other try again one at a time. */
    private final Semaphore retryTurn = new Semaphore(1);

    /** How many runs of each model have that turn or wait for it. */
    private final Map<LoadedModel, Integer> retrying = new ConcurrentHashMap<>();

    /** Made at the first load, when the runtimes have unpacked JNA's library. */
    @GuardedBy("this")
    private @Nullable DataLimit kernel;

    @GuardedBy("this")
    private long limitBytes;

    @GuardedBy("this")
    private long modelBytes;

    @GuardedBy("this")
    private Set<Cancellation> runningAtLastReview = Set.of();

    /** The runs that were already in flight at the review before the last. */
    @GuardedBy("this")
    private List<Cancellation> longRuns = List.of();

    /** One attempt at a run. */
    interface Attempt {
        List<Tensor> run() throws ModelException;
    }

    RunMemoryGuard(RunMemory plan, Runnable trim) {
        this.plan = plan;
        this.trim = trim;
    }

    static boolean isOutOfMemory(Throwable failure) {
        return failure instanceof OutOfMemoryError || failure.getCause() instanceof OutOfMemoryError;
    }

    String describeLimit() {
        return "--run-memory (" + Values.formatSize(plan.runBytes()) + ")";
    }

    /** Makes room for a model that is about to load, or with a negative size takes it back. */
    synchronized void addModel(long bytes) {
        modelBytes += bytes;
        limitBytes += Math.max(0, bytes);
        if (bytes > 0) {
            apply();
        }
    }

    /** Follows the process's real size. Call this once a second. */
    synchronized void review() {
        Set<Cancellation> earlier = runningAtLastReview;
        longRuns = running.stream().filter(earlier::contains).toList();
        runningAtLastReview = Set.copyOf(running);
        if (kernel != null) {
            apply();
        }
    }

    /** Runs, and tries again if the memory may have been missing only because other runs held it. */
    List<Tensor> run(LoadedModel model, Attempt attempt, Cancellation cancellation) throws ModelException {
        // A model's new runs would otherwise take the memory that its earlier ones are waiting for.
        if (retrying.isEmpty() || !retrying.containsKey(model)) {
            try {
                return runOnce(attempt, cancellation);
            } catch (OutOfMemoryError e) {
                trim.run();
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
                await(() -> !isHeldByOthers(), cancellation);
                try {
                    return runOnce(attempt, cancellation);
                } catch (OutOfMemoryError e) {
                    trim.run();
                    if (retries == MAX_RETRIES || !isHeldByOthers()) {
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
        running.add(cancellation);
        try {
            return attempt.run();
        } catch (ModelException e) {
            if (e.getCause() instanceof OutOfMemoryError cause) {
                throw cause;
            }
            throw e;
        } finally {
            running.remove(cancellation);
        }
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

    private synchronized boolean isHeldByOthers() {
        return kernel != null && !running.isEmpty() && limitBytes - ResidentMemory.dataBytes() < plan.runBytes();
    }

    /** The limit counts mapped memory and the plan resident memory, so what is left of the plan is added to the former. */
    @GuardedBy("this")
    private void apply() {
        long mapped = ResidentMemory.dataBytes();
        if (mapped == 0) {
            return;
        }
        long room = plan.processBytes() + modelBytes + plan.runBytes() - ResidentMemory.bytes();
        long fresh = mapped + Math.max(LEAST_ROOM_BYTES, room);
        // Otherwise a run that grows slowly would be given the JVM's room again and again.
        boolean mayRise = kernel == null || longRuns.stream().noneMatch(running::contains);
        limitBytes = mayRise ? fresh : Math.min(fresh, limitBytes);
        if (kernel == null) {
            kernel = new DataLimit();
        }
        kernel.set(limitBytes);
    }
}
