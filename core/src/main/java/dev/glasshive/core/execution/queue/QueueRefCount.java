package dev.glasshive.core.execution.queue;

import dev.glasshive.core.request.Call;
import java.util.concurrent.atomic.AtomicInteger;

/** Counts the users of a queue's replicas: each call until it ends, and the model until it retires the queue. */
final class QueueRefCount {
    private final AtomicInteger count = new AtomicInteger(1);
    private final Runnable onIdle;
    private final Runnable onReleased;
    private volatile boolean retired;

    QueueRefCount(Runnable onIdle, Runnable onReleased) {
        this.onIdle = onIdle;
        this.onReleased = onReleased;
    }

    /** Counts the call until it ends, and proceeds unless it has ended. Returns false if the count has reached 0. */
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

    /** Drops one reference. Code that replaces a held call's {@link Call#whenEnded} action must call this itself. */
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
