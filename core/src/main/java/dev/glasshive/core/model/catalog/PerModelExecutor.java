package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.core.request.Refusal;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Runs the slow changes of each model one after the other, and those of different models side by side. */
final class PerModelExecutor {
    private static final int MAX_PENDING = 256;

    private final Executor threads;

    /** The last change of each model, behind which the next one waits. */
    private final Map<String, CompletableFuture<?>> last = new ConcurrentHashMap<>();

    private final Semaphore permits = new Semaphore(MAX_PENDING);

    PerModelExecutor(Executor threads) {
        this.threads = threads;
    }

    /** For a caller's change, which is refused if too many are pending. The next change waits for the step's future. */
    CompletableFuture<?> submit(String name, Supplier<CompletableFuture<?>> step) {
        if (!permits.tryAcquire()) {
            return CompletableFuture.failedFuture(
                    Refusal.rejected(MAX_PENDING + " loads and unloads are pending; try again later"));
        }
        return append(name, step).whenComplete((result, failure) -> permits.release());
    }

    /** For a change that the store has acknowledged, and that therefore cannot be refused. */
    CompletableFuture<?> append(String name, Supplier<CompletableFuture<?>> step) {
        CompletableFuture<?> change = last.compute(name, (unused, previous) -> {
            CompletableFuture<Boolean> free =
                    previous == null ? completedFuture(true) : previous.handle((result, failure) -> true);
            return free.thenComposeAsync(ignored -> step.get(), threads);
        });
        return change.whenComplete((result, failure) -> last.remove(name, change));
    }
}
