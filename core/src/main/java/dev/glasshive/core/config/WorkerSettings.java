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
 */
public record WorkerSettings(
        int count, Duration grace, List<String> javaOptions, List<Path> customOps, Optional<Path> nativeFolder) {}
