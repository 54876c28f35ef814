package dev.glasshive.inference;

import java.util.List;
import java.util.Map;

/**
 * One run of a model, already checked against its signature unless that is {@linkplain Signature#open open}.
 *
 * @param inputs in the signature's order, less any optional ones that were left out; for an open signature, in the caller's order
 * @param outputs the names of the outputs to return, in that order; empty only for an open signature, where that means the model's usual ones
 * @param parameters strings, booleans, longs and doubles, such as the {@code content_type}; empty for a fixed signature
 */
public record InferenceRequest(List<Tensor> inputs, List<String> outputs, Map<String, Object> parameters) {
    public InferenceRequest {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        parameters = Parameters.copyOf(parameters);
    }

    /** A request without parameters. */
    public InferenceRequest(List<Tensor> inputs, List<String> outputs) {
        this(inputs, outputs, Map.of());
    }
}
