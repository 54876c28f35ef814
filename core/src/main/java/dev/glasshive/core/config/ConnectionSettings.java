package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.time.Duration;
import java.util.Optional;

/**
 * What a port allows its clients.
 *
 * @param maxConnections on each port
 * @param clientTimeout for sending what has been begun, and for reading a reply
 * @param grpcKeepalive the silence after which a gRPC peer is pinged
 * @param grpcMaxAge after which a gRPC client is asked to connect anew
 */
public record ConnectionSettings(
        int maxConnections,
        int maxHeaderSize,
        Duration idleTimeout,
        Duration clientTimeout,
        Duration grpcKeepalive,
        Optional<Duration> grpcMaxAge) {
    /** For messages. */
    public String describeClientTimeout() {
        return "--client-timeout (" + Values.formatDuration(clientTimeout) + ")";
    }
}
