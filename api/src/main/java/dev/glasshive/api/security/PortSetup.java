package dev.glasshive.api.security;

import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;

/** What the three ports have in common. */
public record PortSetup(Transport transport, Timers timers, ConnectionSettings limits, DescriptorBudget descriptors) {
    public ConnectionLimiter newLimiter() {
        return new ConnectionLimiter(limits.maxConnections(), descriptors, timers);
    }
}
