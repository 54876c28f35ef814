package dev.glasshive.core.model.catalog;

import dev.glasshive.core.request.Refusal;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Runs the changes to each model one after the other, and those to different models side by side. */
final class PerModelExecutor {
    private static final int MAX_PENDING = 256;

    private final Executor threads;
    /** The last change asked of each model, behind which the next one waits. */
    private final Map<String, CompletableFuture<?>> last = new ConcurrentHashMap<>();

    private final Semaphore permits = new Semaphore(MAX_PENDING);

    PerModelExecutor(Executor threads) {
        this.threads = threads;
    }

    /** The turn lasts until the step's future has completed. */
    CompletableFuture<?> take(String name, Supplier<CompletableFuture<?>> step) {
        if (!permits.tryAcquire()) {
            return CompletableFuture.failedFuture(
                    Refusal.rejected(MAX_PENDING + " loads and unloads are pending; try again later"));
        }
        CompletableFuture<?> change = last.compute(name, (unused, previous) -> {
            CompletableFuture<Boolean> turn = previous == null
                    ? CompletableFuture.completedFuture(true)
                    : previous.handle((result, failure) -> true);
            return turn.thenComposeAsync(ignored -> step.get(), threads);
        });
        return change.whenComplete((result, failure) -> {
            last.remove(name, change);
            permits.release();
        });
    }
}
