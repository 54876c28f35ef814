package dev.glasshive.core.model.placement;

import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;

/** Says where a model loads, makes room there, and has it loaded. No method blocks. */
public interface Placement {
    /**
     * A wish for one copy.
     *
     * @param waiting the requests that wait for it
     * @param held is told why it waits at the scheduler's gate
     */
    record Order(
            ModelSource source,
            Model model,
            Demand.Need need,
            MemoryFootprint footprint,
            IntSupplier waiting,
            Consumer<String> warnings,
            PlacementHistory history,
            BooleanSupplier mayBeHeld,
            Consumer<String> held) {}

    /** A copy that has been loaded. It cannot be evicted until it is given its occupant. */
    record Placed(Replica replica, Consumer<Occupant> occupy) {}

    /** An order on its way. */
    interface Placing {
        /** Fails with a {@link ModelException}, with {@link dev.glasshive.core.model.Unplaceable}, or with the {@link Loss} that the load caused. */
        CompletableFuture<Placed> result();

        /** Empty until the scheduler has it. */
        Optional<Ticket> ticket();
    }

    Placing place(Order order);

    /** Looks at a model's files without loading it, and gives the memory that it should take. The future fails with a {@link ModelException}. */
    CompletableFuture<Long> inspect(ModelSource source, MemoryFootprint footprint);

    /** What counts against the budget now. */
    long usedBytes();

    long capacityBytes();

    /** See {@link Scheduler#figures}. */
    Map<String, Long> figures();

    /** A quarantine or a pin has ended. */
    void retryAll();

    /** A model's last request has ended. */
    void noteIdle();
}
