package dev.glasshive.core.execution.queue;

import dev.glasshive.core.request.Call;
import java.util.concurrent.atomic.AtomicInteger;

/** Who still needs a queue's copies: each call that has been admitted and has not ended, and the model until it retires it. */
final class QueueRefCount {
    private final AtomicInteger count = new AtomicInteger(1);
    private final Runnable onIdle;
    private final Runnable onReleased;
    private volatile boolean retired;

    QueueRefCount(Runnable onIdle, Runnable onReleased) {
        this.onIdle = onIdle;
        this.onReleased = onReleased;
    }

    /** Counts the call until it ends, and proceeds unless it already has. False if it comes after the last has left. */
    boolean hold(Call call, Runnable proceed) {
        if (count.getAndUpdate(now -> now == 0 ? 0 : now + 1) == 0) {
            return false;
        }
        if (call.whenEnded(this::release)) {
            proceed.run();
        } else {
            release();
        }
        return true;
    }

    /** Whoever replaces what a held call does when it ends must call this in its place. */
    void release() {
        int left = count.decrementAndGet();
        if (left == 0) {
            onReleased.run();
        } else if (left == 1) {
            onIdle.run();
        }
    }

    void retire() {
        retired = true;
        release();
    }

    boolean hasCalls() {
        return count.get() > 1;
    }

    boolean isIdle() {
        return count.get() == 1 && !retired;
    }

    boolean isReleased() {
        return count.get() == 0;
    }
}
