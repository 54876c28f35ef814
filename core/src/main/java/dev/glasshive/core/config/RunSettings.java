package dev.glasshive.core.config;

import dev.glasshive.worker.host.RunMemory;
import java.util.Optional;

/**
 * What runs may use besides their compute slots.
 *
 * @param cpus the cores that the server plans with
 * @param spareThreads how many runs each worker may start beside long ones that hold its slots
 * @param memory empty if a run's allocations have no limit
 */
public record RunSettings(int cpus, int spareThreads, Optional<RunMemory> memory) {}
