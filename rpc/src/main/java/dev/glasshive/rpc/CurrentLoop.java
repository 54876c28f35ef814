package dev.glasshive.rpc;

import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** Gives the calling thread's event loop work that is cheaper there than on another thread. */
public final class CurrentLoop {
    private static final FastThreadLocal<EventExecutor> OWN = new FastThreadLocal<>();

    private CurrentLoop() {}

    /** Runs a task once the loop has read all that is ready. A thread that is not an event loop runs it at once. */
    public static void afterTurn(Runnable task) {
        EventExecutor loop = find();
        if (loop == null) {
            task.run();
            return;
        }
        try {
            loop.execute(task);
        } catch (RejectedExecutionException | OutOfMemoryError notQueued) {
            task.run();
        }
    }

    /** Offers a quick task to a {@linkplain Transport#lending lending} loop. Returns whether the loop will run it. */
    public static boolean lend(Runnable task) {
        if (find() instanceof LendingLoop loop && loop.canLend()) {
            loop.lend(task);
            return true;
        }
        return false;
    }

    public static boolean isEventLoop() {
        return find() != null;
    }

    static void register(EventExecutor loop) {
        loop.execute(() -> OWN.set(loop));
    }

    private static @Nullable EventExecutor find() {
        EventExecutor loop = OWN.getIfExists();
        return loop != null && loop.inEventLoop() ? loop : null;
    }
}
