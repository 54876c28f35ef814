package dev.glasshive.core.request;

import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.net.SocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A protocol's side of one {@link Call}. A step that throws ends the call with the {@link Refusal} for that. */
public interface Exchange {
    /** The executor for quick steps, usually the connection's event loop. Slow steps run on the codec threads. */
    Executor home();

    /** Whether another node has forwarded the request here. That node counts it in its metrics. */
    default boolean isForwarded() {
        return false;
    }

    /** False for a call that the server makes for itself. It counts in no request metric. */
    default boolean hasCaller() {
        return true;
    }

    /** The call of the pipeline that this is a step of; otherwise null. */
    default @Nullable Call parent() {
        return null;
    }

    /** How the protocol's conventions describe the request in a trace. {@code refusal} is null if it has succeeded. */
    default CompletedRequest.ServerSpan serverSpan(@Nullable Refusal refusal) {
        return CompletedRequest.ServerSpan.PLAIN;
    }

    /** The caller's address, or null if it is not known. */
    @Nullable
    SocketAddress caller();

    /** The bytes that {@link #decode} will have to read, or {@link Long#MAX_VALUE} if it cannot tell. */
    long decodingWork();

    /** Gives {@code request} what the body holds. */
    void decode(RequestBuilder request) throws IOException;

    /** Encodes the reply, and sends it if {@link Call#succeed} returns true. */
    void answer(List<Tensor> outputs, Map<String, Object> parameters) throws IOException;

    /**
     * Gives a call that is about to be refused the id in its body, if that has not been decoded. This is called on any
     * thread, and must be quick.
     */
    default void findId() {}

    /** Sends the refusal to the caller, who may be gone. This is called on any thread. */
    void refuse(Refusal refusal);
}
