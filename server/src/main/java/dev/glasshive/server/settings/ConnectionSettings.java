package dev.glasshive.server.settings;

import java.time.Duration;

/**
 * What a port allows its clients.
 *
 * @param maxConnections on each port
 * @param clientTimeout for sending what has been begun, and for reading a reply
 */
public record ConnectionSettings(int maxConnections, int maxHeaderSize, Duration idleTimeout, Duration clientTimeout) {
    /** For messages. */
    public String describeClientTimeout() {
        return "--client-timeout (" + Values.formatDuration(clientTimeout) + ")";
    }
}
