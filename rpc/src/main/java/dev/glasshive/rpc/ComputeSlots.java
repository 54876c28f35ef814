package dev.glasshive.rpc;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An agent's compute slots: at most so many tasks run at once, and the rest wait in order. Tasks must not throw. */
final class ComputeSlots {
    private final int size;
    private final ExecutorService threads;

    // Guarded by this object's lock. The backlog is bounded by the calls that each connection may have open.
    private final Deque<Runnable> waiting = new ArrayDeque<>();
    private int busy;

    ComputeSlots(int size) {
        this.size = size;
        // A cached pool wakes the thread that ran last, whose caches are still warm.
        this.threads = new ThreadPoolExecutor(
                0,
                Integer.MAX_VALUE,
                1,
                TimeUnit.MINUTES,
                new SynchronousQueue<>(),
                new DefaultThreadFactory("glasshive-slot", true),
                new ThreadPoolExecutor.DiscardPolicy());
    }

    /**
     * Runs a task once a slot is free. A {@code quick} one may run on the caller's event loop, if that lends its
     * thread.
     */
    void execute(Runnable task, boolean quick) {
        synchronized (this) {
            if (busy == size) {
                waiting.add(task);
                return;
            }
            busy++;
        }
        if (!quick || !CurrentLoop.lend(() -> runOne(task))) {
            threads.execute(() -> runFrom(task));
        }
    }

    void executeWithoutSlot(Runnable task) {
        threads.execute(task);
    }

    /** Removes a waiting task. Returns false if it has started already. */
    synchronized boolean remove(Runnable task) {
        return waiting.remove(task);
    }

    synchronized int waiting() {
        return waiting.size();
    }

    void shutdown() {
        threads.shutdown();
    }

    private void runOne(Runnable task) {
        task.run();
        Runnable next = takeNext();
        if (next != null) {
            threads.execute(() -> runFrom(next));
        }
    }

    private void runFrom(Runnable first) {
        for (Runnable task = first; task != null; task = takeNext()) {
            task.run();
        }
    }

    /** Takes the next waiting task, or gives the slot up if there is none. */
    private synchronized @Nullable Runnable takeNext() {
        Runnable next = waiting.poll();
        busy -= next == null ? 1 : 0;
        return next;
    }
}
