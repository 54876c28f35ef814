package dev.glasshive.inference;

import java.util.List;
import java.util.Map;

/**
 * One run of a model, already checked against its signature unless that is {@linkplain Signature#open open}.
 *
 * @param inputs in the signature's order, less any optional ones that were left out; for an open signature, in the caller's order
 * @param outputs the names of the outputs to return, in that order; empty only for an open signature, where that means the model's usual ones
 * @param parameters strings, booleans, longs, doubles and {@link JsonValue}s, such as the {@code content_type}; empty for a fixed signature
 * @param outputParameters the parameters of each of the outputs, or an empty list if none has any
 * @param id the caller's id for the request; empty for a fixed signature, and for a run that several requests share
 */
public record InferenceRequest(
        List<Tensor> inputs,
        List<String> outputs,
        Map<String, Object> parameters,
        List<Map<String, Object>> outputParameters,
        String id) {
    public InferenceRequest {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        parameters = Parameters.copyOf(parameters);
        if (outputParameters.isEmpty() || outputParameters.stream().allMatch(Map::isEmpty)) {
            outputParameters = List.of();
        } else if (outputParameters.size() == outputs.size()) {
            outputParameters = outputParameters.stream().map(Parameters::copyOf).toList();
        } else {
            throw new IllegalArgumentException(
                    "there are parameters for " + outputParameters.size() + " of " + outputs.size() + " outputs");
        }
    }

    /** A request without parameters or an id. */
    public InferenceRequest(List<Tensor> inputs, List<String> outputs) {
        this(inputs, outputs, Map.of(), List.of(), "");
    }
}
