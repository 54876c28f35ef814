package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** A read-only view of a request that has ended, for the metrics, the history and the access log. */
public interface CompletedRequest {
    Outcome outcome();

    Timeline timeline();

    /** The id that the caller gave the request, or else the id of its trace. */
    @Nullable
    String id();

    /** The error message, which is empty if the request succeeded. */
    String error();

    /** The size of the body, which is negative if the body was not read to its end. */
    long requestBytes();

    long replyBytes();

    /** Whether the request was answered with values that are not finite. */
    default boolean hasNonFiniteOutputs() {
        return false;
    }

    /** The caller's address, if it is known. */
    @Nullable
    SocketAddress caller();

    /** The caller's name in {@code --callers}, or an empty text if the request had no caller's key. */
    default String callerName() {
        return "";
    }
}
