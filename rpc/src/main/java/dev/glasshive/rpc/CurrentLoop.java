package dev.glasshive.rpc;

import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** The event loop of a {@link Transport} in which the calling thread is, for work that is cheaper there than elsewhere. */
public final class CurrentLoop {
    private static final FastThreadLocal<EventExecutor> OWN = new FastThreadLocal<>();

    private CurrentLoop() {}

    /** Runs a task when the loop has read all that is ready; on any other thread, now. */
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

    /** False unless a {@linkplain Transport#lending lending} loop will run this quick task. */
    public static boolean lend(Runnable task) {
        if (find() instanceof LendingLoop loop && loop.canLend()) {
            loop.lend(task);
            return true;
        }
        return false;
    }

    static void register(EventExecutor loop) {
        loop.execute(() -> OWN.set(loop));
    }

    private static @Nullable EventExecutor find() {
        EventExecutor loop = OWN.getIfExists();
        return loop != null && loop.inEventLoop() ? loop : null;
    }
}
