package dev.glasshive.core.model.placement;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.FairTurns;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Examines models' files before they load. A read from a hung file system cannot be interrupted, so an inspection that
 * is slow gets a thread added in its place, and one that takes too long fails its model while the thread waits on.
 */
final class FileInspector implements AutoCloseable {
    static final Duration SLOW = Duration.ofSeconds(1);
    static final Duration TIMEOUT = Duration.ofMinutes(5);

    private static final int THREADS = 2;
    private static final int MAX_THREADS = 32;

    private final Timers timers;

    /** Its backlog is at most two inspections for each version. */
    private final ThreadPoolExecutor pool = Threads.unmeasuredPool("inspect", THREADS);

    private final ExecutorService threads = Threads.measured("inspect", pool);

    /** The slow inspections that are still running, and the file of each. */
    @GuardedBy("this")
    private final Map<CompletableFuture<?>, Path> slow = new HashMap<>();

    /** The inspections that wait. Each has one task in the pool, which runs whichever inspection is first by then. */
    @GuardedBy("this")
    private final Queue<Waiting> waiting = new PriorityQueue<>(Comparator.comparingLong(Waiting::turn));

    @GuardedBy("this")
    private final FairTurns turns = new FairTurns();

    private record Waiting(long turn, Runnable task) {}

    /** Reads a model's files. */
    interface Inspection<T> {
        T run() throws ModelException;
    }

    FileInspector(Timers timers) {
        this.timers = timers;
    }

    /** The future fails with a {@link ModelException}. */
    <T> CompletableFuture<T> inspect(Path file, Inspection<T> inspection) {
        return inspect(file, FairTurns.Flow.OTHER, inspection);
    }

    /** As {@link #inspect(Path, Inspection)}. The flows take turns, as they do in the scheduler. */
    <T> CompletableFuture<T> inspect(Path file, FairTurns.Flow flow, Inspection<T> inspection) {
        CompletableFuture<T> result = new CompletableFuture<>();
        if (hasTimedOut(file)) {
            // Or each retry would leave another thread hanging on the same file.
            result.completeExceptionally(timedOut());
            return result;
        }
        Timers.Alarm deadline = timers.after(TIMEOUT.toNanos(), () -> result.completeExceptionally(timedOut()));
        enqueue(flow, () -> {
            if (!result.isDone()) {
                run(file, inspection, result, deadline);
            }
        });
        threads.execute(() -> takeNext().run());
        return result;
    }

    @Override
    public void close() {
        threads.shutdown();
    }

    private synchronized void enqueue(FairTurns.Flow flow, Runnable task) {
        waiting.add(new Waiting(turns.next(flow), task));
    }

    private synchronized Runnable takeNext() {
        Waiting next = waiting.remove();
        turns.serve(next.turn);
        return next.task;
    }

    private <T> void run(Path file, Inspection<T> inspection, CompletableFuture<T> result, Timers.Alarm deadline) {
        AtomicBoolean running = new AtomicBoolean(true);
        Timers.Alarm overstay = timers.after(SLOW.toNanos(), () -> markSlow(result, file, running));
        Runnable deliver;
        try {
            T found = inspection.run();
            deliver = () -> result.complete(found);
        } catch (ModelException | RuntimeException | Error e) {
            deliver = () -> result.completeExceptionally(new ModelException(ModelHost.describe(e), e));
        }
        overstay.cancel();
        deadline.cancel();
        running.set(false);
        markSlow(result, file, running);
        deliver.run();
    }

    private synchronized void markSlow(CompletableFuture<?> result, Path file, AtomicBoolean running) {
        slow.compute(result, (same, known) -> running.get() ? file : null);
        int size = Math.min(MAX_THREADS, THREADS + slow.size());
        // The core size may at no moment be above the maximum.
        if (size > pool.getCorePoolSize()) {
            pool.setMaximumPoolSize(size);
            pool.setCorePoolSize(size);
        } else if (size < pool.getCorePoolSize()) {
            pool.setCorePoolSize(size);
            pool.setMaximumPoolSize(size);
        }
    }

    private synchronized boolean hasTimedOut(Path file) {
        return slow.entrySet().stream()
                .anyMatch(each -> each.getKey().isDone() && each.getValue().equals(file));
    }

    private static ModelException timedOut() {
        return new ModelException(
                "its files could not be read within " + TIMEOUT.toMinutes() + " minutes; does their file system hang?");
    }
}
