package dev.glasshive.inference;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Loads models of one format. Called from several threads at once.
 *
 * <p>Each worker process makes its own through the class's public constructor without arguments. The server's is
 * started only if it has no workers or the runtime {@link #runsInServer}, so {@link #platform}, {@link #metrics} and
 * {@link #inspect} must work without {@link #start}.
 */
public interface ModelRuntime {
    /** The {@code platform} in model metadata. */
    String platform();

    /** Whether no model and no input can crash or hang a process. Such models run in the server, and never in a worker. */
    default boolean runsInServer() {
        return false;
    }

    /** Whether its models are code that only an interpreter of the user's can run, in a {@link #workerCommand}. */
    default boolean needsInterpreter() {
        return false;
    }

    /**
     * Prepares the start of a worker process that is no JVM. Empty unless the runtime {@link #needsInterpreter}.
     *
     * @param folder the worker's own folder, which holds its sockets and whatever this method unpacks
     * @param maxBuffered the most bytes that one run's outputs may take
     * @param runMemory the most bytes that the worker's runs may allocate, or 0 for no limit
     */
    default Optional<ProcessBuilder> workerCommand(Path interpreter, Path folder, long maxBuffered, long runMemory)
            throws IOException {
        return Optional.empty();
    }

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

    /**
     * As {@link #inspect}, for a file that another runtime loads if this one declines it.
     *
     * @return empty to leave the file to the other runtime
     * @throws ModelException if no runtime should load the file
     */
    default Optional<ModelFiles> inspectIfSupported(Path file) throws ModelException {
        return Optional.of(inspect(file));
    }

    /**
     * Names the further files that this one refers to, which need not exist yet, so that they can be downloaded. It runs in
     * the server's process, as {@link #inspect} does, and leaves it to that method to report a broken file.
     */
    default List<Path> dataFilesOf(Path file) {
        return List.of();
    }

    /** Gives the memory of closed models back to the system. */
    default void trim() {}

    /** Loads a model, which may take long. */
    LoadedModel load(Path file, ModelContext context) throws ModelException;
}
