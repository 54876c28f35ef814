package dev.glasshive.metrics;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * The lock of one or more {@link Ledger}s. A snapshot holds it while it reads every row, which is too long for an event
 * loop to wait. So a change is queued, and is applied by whichever thread holds the lock or can take it at once.
 *
 * <p>A reader applies the queue before it reads, so it sees every change that was submitted before it began. No change
 * is applied while it reads. It applies the queue again after unlocking, so none is left behind.
 */
final class LedgerLock {
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<Runnable> changes = new ConcurrentLinkedQueue<>();

    /** Runs the change under the lock, after those submitted earlier. It never waits for the lock. */
    void submit(Runnable change) {
        changes.add(change);
        applyIfFree();
    }

    /** Waits for the lock. */
    <T> T call(Supplier<T> action) {
        lock.lock();
        try {
            if (lock.getHoldCount() == 1) {
                apply();
            }
            return action.get();
        } finally {
            lock.unlock();
            applyIfFree();
        }
    }

    void run(Runnable action) {
        call(() -> {
            action.run();
            return this;
        });
    }

    private void applyIfFree() {
        while (!changes.isEmpty() && !lock.isHeldByCurrentThread() && lock.tryLock()) {
            try {
                apply();
            } finally {
                lock.unlock();
            }
        }
    }

    private void apply() {
        for (Runnable change = changes.poll(); change != null; change = changes.poll()) {
            change.run();
        }
    }
}
