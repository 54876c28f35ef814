package dev.glasshive.core.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * How a server runs.
 *
 * @param threads the compute slots of each worker
 * @param maxRequestSize the largest request body, after inflating
 * @param maxBuffered the most bytes of bodies and replies held at once
 * @param timeout a request's deadline, unless its model has its own
 */
public record ServerSettings(
        Path repository,
        String host,
        int httpPort,
        int grpcPort,
        int opsPort,
        WorkerSettings workers,
        int threads,
        RunSettings runs,
        int maxRequestSize,
        long maxBuffered,
        Duration timeout,
        ConnectionSettings connections,
        MetricsSettings metrics,
        ResidencySettings residency,
        StateSettings state,
        FrameworkSettings frameworks,
        AccessSettings access,
        Optional<ClusterSettings> cluster) {
    /** The settings for {@code glasshive check}: no polling, no exports, no cluster, and state in a scratch folder. */
    public ServerSettings forCheck(Path scratch) {
        return new ServerSettings(
                repository,
                host,
                httpPort,
                grpcPort,
                opsPort,
                workers,
                threads,
                runs,
                maxRequestSize,
                maxBuffered,
                timeout,
                connections,
                metrics.withoutOutputs(),
                new ResidencySettings(
                        residency.memory(),
                        Duration.ZERO,
                        residency.plugins(),
                        residency.pluginWeights(),
                        residency.modelDefaults(),
                        residency.modelName(),
                        OptionalLong.empty()),
                new StateSettings(scratch, true, 0),
                frameworks,
                access,
                Optional.empty());
    }
}
