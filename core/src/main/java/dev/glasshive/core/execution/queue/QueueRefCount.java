package dev.glasshive.core.execution.queue;

import dev.glasshive.core.request.Call;
import java.util.concurrent.atomic.AtomicInteger;

/** Who still needs a queue's copies: each call that has been admitted and has not ended, and the model until it retires it. */
final class QueueRefCount {
    private final AtomicInteger count = new AtomicInteger(1);
    private final Runnable whenOneIsLeft;
    private final Runnable whenNoneIsLeft;
    private volatile boolean retired;

    QueueRefCount(Runnable whenOneIsLeft, Runnable whenNoneIsLeft) {
        this.whenOneIsLeft = whenOneIsLeft;
        this.whenNoneIsLeft = whenNoneIsLeft;
    }

    /** Counts the call until it ends, and proceeds unless it already has. False if it comes after the last has left. */
    boolean hold(Call call, Runnable proceed) {
        if (count.getAndUpdate(now -> now == 0 ? 0 : now + 1) == 0) {
            return false;
        }
        if (call.whenEnded(this::letGo)) {
            proceed.run();
        } else {
            letGo();
        }
        return true;
    }

    /** Whoever replaces what a held call does when it ends must call this in its place. */
    void letGo() {
        int left = count.decrementAndGet();
        if (left == 0) {
            whenNoneIsLeft.run();
        } else if (left == 1) {
            whenOneIsLeft.run();
        }
    }

    void retire() {
        retired = true;
        letGo();
    }

    boolean areSeveral() {
        return count.get() > 1;
    }

    boolean areOnlyTheModel() {
        return count.get() == 1 && !retired;
    }

    boolean areGone() {
        return count.get() == 0;
    }
}
