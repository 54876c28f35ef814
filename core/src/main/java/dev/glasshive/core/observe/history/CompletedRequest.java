package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.net.SocketAddress;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A read-only view of a request that has ended, for the metrics, the history and the access log. */
public interface CompletedRequest {
    /** Who has answered. {@code node} is empty unless the request was forwarded, and the others where they do not apply. */
    record Target(String model, String version, String vmodel, String node) {
        public static final Target NONE = new Target("", "", "", "");
    }

    /** The span of a request, by its protocol's conventions. The attributes are strings and longs. */
    record ServerSpan(String name, Map<String, Object> attributes, boolean isError) {
        public static final ServerSpan PLAIN = new ServerSpan("infer", Map.of(), false);
    }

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

    /** The id of the caller's trace, or of the server's own if the request is traced. */
    default @Nullable String traceId() {
        return null;
    }

    /** Whether this is a pipeline's call of a member. */
    default boolean isStep() {
        return false;
    }

    default Target target() {
        return Target.NONE;
    }

    /** Gives the steps that a pipeline has begun, each with its title. */
    default void forEachStep(BiConsumer<String, CompletedRequest> action) {}

    default ServerSpan serverSpan() {
        return ServerSpan.PLAIN;
    }
}
