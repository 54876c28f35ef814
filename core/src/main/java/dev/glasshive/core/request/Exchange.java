package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A protocol's side of one {@link Call}. A step that throws ends the call with the {@link Refusal} for that. */
public interface Exchange {
    /** Where quick steps run; the server moves slow ones elsewhere. */
    Executor home();

    /** Whether another node has received the request, and counts it. */
    default boolean isForwarded() {
        return false;
    }

    /** Null if it is not known. */
    @Nullable
    SocketAddress caller();

    /** The bytes that {@link #decode} will have to read, or {@link Long#MAX_VALUE} if it cannot tell. */
    long decodingWork();

    /** Gives {@code request} what the body holds. */
    void decode(RequestBuilder request) throws IOException;

    /** Encodes the reply, and sends it if {@link Call#succeed} agrees. */
    void answer(List<Tensor> outputs) throws IOException;

    /** Tells the caller, who may be gone, that the call has ended without an answer. Called on any thread. */
    void refuse(Refusal refusal);
}
