package dev.glasshive.inference;

import java.nio.file.Path;
import java.util.List;

/**
 * Loads models of one format. Called from several threads at once.
 *
 * <p>Each worker process makes its own through the class's public constructor without arguments. The server's is
 * started only if it has no workers, so {@link #platform}, {@link #metrics} and {@link #inspect} must work without
 * {@link #start}.
 */
public interface ModelRuntime {
    /** The {@code platform} in model metadata. */
    String platform();

    /** What it records for each model, through {@link ModelContext#record}. */
    default List<RuntimeMetric> metrics() {
        return List.of();
    }

    /**
     * Called once, before the first load.
     *
     * @param threads how many cores one run may use
     * @param nativeFolder where to unpack native libraries; other processes use it at the same time
     */
    default void start(int threads, Path nativeFolder) throws ModelException {}

    /** Called once, after {@link #start}, with the operator's libraries of custom operators, which may be none. */
    default void addOperators(List<Path> libraries) throws ModelException {
        if (!libraries.isEmpty()) {
            throw new ModelException("this runtime takes no libraries of custom operators");
        }
    }

    /**
     * Says what a model needs, without loading it. It runs in the server's process, so it must not crash on any file.
     *
     * @throws ModelException if it is plain that a load would fail
     */
    default ModelFiles inspect(Path file) throws ModelException {
        long bytes = file.toFile().length();
        return new ModelFiles(List.of(), bytes, 2 * bytes, 2 * bytes);
    }

    /** Gives the memory of closed models back to the system. */
    default void trim() {}

    /** Loads a model, which may take long. */
    LoadedModel load(Path file, ModelContext context) throws ModelException;
}
