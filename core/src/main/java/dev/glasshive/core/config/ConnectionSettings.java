package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.time.Duration;
import java.util.Optional;

/**
 * How a port treats its clients.
 *
 * @param maxConnections the most connections on each port
 * @param clientTimeout how long a client may take to finish a request that it has begun, or to read a reply
 * @param grpcKeepalive the silence after which a gRPC peer is pinged
 * @param grpcMaxAge the age at which a gRPC client is asked to reconnect
 * @param grpcRawOutputs whether a typed gRPC request gets raw outputs
 */
public record ConnectionSettings(
        int maxConnections,
        int maxHeaderSize,
        Duration idleTimeout,
        Duration clientTimeout,
        Duration grpcKeepalive,
        Optional<Duration> grpcMaxAge,
        boolean grpcRawOutputs) {
    /** Names the flag and its value in a message. */
    public String describeClientTimeout() {
        return "--client-timeout (" + Values.formatDuration(clientTimeout) + ")";
    }
}
