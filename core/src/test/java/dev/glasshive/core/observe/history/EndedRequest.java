package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.net.SocketAddress;

/** A request as the histories see it, for tests that have no server. */
public record EndedRequest(
        Outcome outcome,
        Timeline timeline,
        String id,
        String error,
        long requestBytes,
        long replyBytes,
        SocketAddress caller)
        implements CompletedRequest {}
