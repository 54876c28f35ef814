package dev.glasshive.server.workers;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Places a model on the worker that holds the fewest, and tries again if that worker dies meanwhile. */
public final class FewestCopies implements Placement {
    // Guarded by this object's lock. At most one order of each model waits, and one for a further copy.
    private final List<Worker> workers = new ArrayList<>();
    private final List<Pending> waiting = new ArrayList<>();

    private record Pending(Order order, Suspicion suspicion, CompletableFuture<Optional<ModelCopy>> result) {}

    @Override
    public CompletableFuture<Optional<ModelCopy>> place(Order order) {
        Pending pending = new Pending(order, new Suspicion(), new CompletableFuture<>());
        attempt(pending);
        return pending.result;
    }

    @Override
    public void workerUp(Worker worker) {
        List<Pending> woken;
        synchronized (this) {
            workers.add(worker);
            woken = List.copyOf(waiting);
            waiting.clear();
        }
        woken.forEach(this::attempt);
    }

    @Override
    public synchronized void workerDown(Worker worker) {
        workers.remove(worker);
    }

    private void attempt(Pending pending) {
        Order order = pending.order;
        Optional<Worker> chosen;
        synchronized (this) {
            chosen = workers.stream()
                    .filter(worker -> !order.holders().contains(worker.id()))
                    .filter(worker -> order.need() == Need.REQUIRED || worker.hasFreeSlot())
                    .min(Comparator.comparing((Worker worker) -> !worker.hasFreeSlot())
                            .thenComparingInt(Worker::copies));
            if (chosen.isEmpty() && order.need() == Need.REQUIRED) {
                waiting.add(pending);
                return;
            }
        }
        if (chosen.isEmpty()) {
            pending.result.complete(Optional.empty());
            return;
        }
        chosen.get()
                .load(order.source(), order.warnings(), pending.suspicion.isolation())
                .whenComplete((copy, failure) -> {
                    if (failure == null) {
                        pending.result.complete(Optional.of(copy));
                    } else if (failure instanceof Loss loss && !pending.suspicion.isProvenBy(loss)) {
                        attempt(pending);
                    } else {
                        pending.result.completeExceptionally(failure);
                    }
                });
    }
}
