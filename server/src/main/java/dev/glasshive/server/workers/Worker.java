package dev.glasshive.server.workers;

import dev.glasshive.inference.ModelException;
import dev.glasshive.server.repository.ModelSource;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A place where models live and run: one worker process for its life, or the server's own. No method blocks. */
public interface Worker {
    /** The number of its slot, which a replacement keeps. */
    int id();

    /** The copies that it holds or is loading. */
    int copies();

    /** Whether it has fewer runs than compute slots. */
    boolean hasFreeSlot();

    /** Loads a model without holding up any run. The future fails with a {@link ModelException} or a {@link Loss}. */
    CompletableFuture<ModelCopy> load(ModelSource source, Consumer<String> warnings, Isolation isolation);
}
