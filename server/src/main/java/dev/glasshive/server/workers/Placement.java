package dev.glasshive.server.workers;

import dev.glasshive.inference.ModelException;
import dev.glasshive.server.repository.ModelSource;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Says where a model loads, and has it loaded there. No method blocks. */
public interface Placement {
    /** Why a copy is wanted. */
    enum Need {
        /** The model has none, or not as many as its settings ask for. This waits for a worker. */
        REQUIRED,
        /** Its requests keep waiting. This is met now or not at all. */
        BACKLOG
    }

    /** A wish for one copy, on none of the {@code holders}. */
    record Order(ModelSource source, Consumer<String> warnings, Set<Integer> holders, Need need) {}

    /** Empty if no worker would help. The future fails with a {@link ModelException}, or the {@link Loss} it caused. */
    CompletableFuture<Optional<ModelCopy>> place(Order order);

    void workerUp(Worker worker);

    void workerDown(Worker worker);
}
