package dev.glasshive.core.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * How a server runs.
 *
 * @param threads compute slots of each worker
 * @param maxRequestSize a client's body, after inflating
 * @param maxBuffered bodies and replies held at once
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
    /** The same, for a server that watches nothing, tells nobody, joins no cluster and keeps its state elsewhere. */
    public ServerSettings forCheck(Path scratch) {
        return new ServerSettings(
                repository,
                host,
                httpPort,
                grpcPort,
                opsPort,
                workers,
                threads,
                maxRequestSize,
                maxBuffered,
                timeout,
                connections,
                metrics.unsent(),
                new ResidencySettings(
                        residency.memory(), Duration.ZERO, residency.plugins(), residency.pluginWeights()),
                new StateSettings(scratch, true),
                frameworks,
                access,
                Optional.empty());
    }
}
