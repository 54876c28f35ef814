package dev.glasshive.core.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Where a server's models run.
 *
 * @param count worker processes; 0 for the server's own
 * @param grace how long a worker may be silent, or a run may outlast its model's timeout, before the worker is replaced
 * @param javaOptions added to those of each worker's JVM
 * @param customOps libraries of custom operators
 * @param nativeFolder where native libraries are kept; a temporary folder if empty
 * @param python the interpreter of Python models that name none; if empty, no Python runs
 * @param pythonWorkers the most processes of each interpreter
 */
public record WorkerSettings(
        int count,
        Duration grace,
        List<String> javaOptions,
        List<Path> customOps,
        Optional<Path> nativeFolder,
        Optional<Path> python,
        int pythonWorkers) {
    /** How many different interpreters a server runs. */
    public static final int MAX_INTERPRETERS = 8;

    /** Without Python. */
    public WorkerSettings(
            int count, Duration grace, List<String> javaOptions, List<Path> customOps, Optional<Path> nativeFolder) {
        this(count, grace, javaOptions, customOps, nativeFolder, Optional.empty(), 0);
    }

    /** How many workers have series of their own: the JVMs, one full pool, and one worker of each other pool. */
    public int namedInMetrics() {
        return count + (python.isPresent() ? pythonWorkers + MAX_INTERPRETERS - 1 : 0);
    }
}
