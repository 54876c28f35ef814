package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a shadow needs of a caller's request. It has the body and not the tensors, because the other model may take its
 * columns in another order or another datatype.
 *
 * @param bytes the size of the body and the outputs
 * @param outputs null if the call has failed
 */
public record CallCopy(Body body, long bytes, @Nullable List<Tensor> outputs) {
    /** Copies are taken only while the buffers are emptier than this, the copy included. */
    private static final double MAX_BUFFER_SHARE = 0.25;

    /** Reads a request again, as often as it is called. */
    public interface Body {
        void read(RequestBuilder request, BufferBudget.Lease lease);
    }

    public static boolean fits(long bytes, BufferBudget buffers) {
        return (double) (buffers.used() + bytes) <= MAX_BUFFER_SHARE * (double) buffers.limit();
    }
}
