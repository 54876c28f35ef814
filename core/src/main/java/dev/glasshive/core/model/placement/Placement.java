package dev.glasshive.core.model.placement;

import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** Says where a model loads, makes room there, and has it loaded. No method blocks. */
public interface Placement {
    /**
     * A request for one replica.
     *
     * @param reuseInterval see {@link Demand#reuseInterval}
     * @param waiting counts the requests that wait for it
     * @param memoryChanged is told by how much the loaded replica has grown or shrunk
     * @param mayBeHeld whether it may wait at the scheduler's gate; if not, it fails there
     * @param held is told why it waits at that gate
     */
    record Order(
            ModelSource source,
            Model model,
            Demand.Need need,
            Duration reuseInterval,
            MemoryFootprint footprint,
            IntSupplier waiting,
            Consumer<String> warnings,
            LongConsumer memoryChanged,
            PlacementHistory history,
            BooleanSupplier mayBeHeld,
            Consumer<String> held) {}

    /**
     * A replica that has been loaded. It cannot be evicted until {@code occupy} has been called.
     *
     * @param grownBytes gives the memory that its runs have kept
     */
    record Placed(Replica replica, String runtime, Consumer<Occupant> occupy, LongSupplier grownBytes) {}

    /** An order that is being carried out. */
    interface Placing {
        /** Fails with a {@link ModelException}, with {@code Unplaceable}, or with the {@code WorkerLoss} that the load caused. */
        CompletableFuture<Placed> result();

        /** Empty until the scheduler has it. */
        Optional<Ticket> ticket();
    }

    Placing place(Order order);

    /** Examines a model's files without loading it, and gives the memory that it should take. The future fails with a {@link ModelException}. */
    CompletableFuture<Long> inspect(ModelSource source, MemoryFootprint footprint);

    /** Whether the version's local files are those of the repository, as a folder's always are. This may block. */
    default boolean hasCurrentFiles(ModelSource source, MemoryFootprint footprint) {
        return true;
    }

    /** Tries the waiting orders again, because a quarantine, a pin or a quota has ended. */
    void retryAll();

    /** A model's last request has ended, so it may be evictable. */
    void noteIdle();
}
