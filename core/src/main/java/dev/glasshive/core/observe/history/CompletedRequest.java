package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** A request that has ended, as those who record it see it. Nothing changes it any more. */
public interface CompletedRequest {
    Outcome outcome();

    Timeline timeline();

    /** The caller's, or else its trace's. */
    @Nullable
    String id();

    /** Empty if it succeeded. */
    String error();

    /** Negative if its body was not read to the end. */
    long requestBytes();

    long replyBytes();

    /** Where it came from, if that is known. */
    @Nullable
    SocketAddress caller();
}
