package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a shadow needs of a caller's request. It has the body and not the tensors, because the other model may take its
 * columns in another order or another datatype.
 *
 * @param body reads the request again
 * @param bytes the size of the body and the outputs
 * @param outputs null if the call has failed
 */
public record CallCopy(
        Consumer<RequestBuilder> body, long bytes, @Nullable List<Tensor> outputs) {}
