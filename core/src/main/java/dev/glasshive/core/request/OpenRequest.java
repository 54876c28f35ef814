package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Collects a request for a model with an open signature, which gets the inputs and output names as they were sent. */
final class OpenRequest {
    /** The most inputs, and the most requested outputs. */
    private static final int MAX_TENSORS = 10_000;

    /** The limit of a name and of a content type. */
    private static final int MAX_TEXT_LENGTH = 1024;

    private final Contract contract;
    private final BufferBudget.Lease lease;
    private final Map<String, RequestInput> inputs = new LinkedHashMap<>();
    private final Set<String> outputs = new LinkedHashSet<>();

    OpenRequest(Contract contract, BufferBudget.Lease lease) {
        this.contract = contract;
        this.lease = lease;
    }

    RequestInput addInput(String name, String datatype, long[] shape) {
        if (inputs.size() == MAX_TENSORS) {
            throw Refusal.invalid("the request has more than " + MAX_TENSORS + " inputs; send the columns as a matrix");
        }
        checkLength("an input's name", name);
        DataType type = InputChecks.datatypeOf(contract.signature(), name, datatype);
        InputChecks.checkDimensions(name, shape);
        InputChecks.checkRows(contract, name, shape);
        lease.take(RequestInput.OVERHEAD_BYTES + name.length());
        RequestInput input = new RequestInput(name, type, shape, lease, false);
        if (inputs.putIfAbsent(name, input) != null) {
            throw InputChecks.givenTwice(name);
        }
        return input;
    }

    void addOutput(String name) {
        if (outputs.size() == MAX_TENSORS) {
            throw Refusal.invalid("the request asks for more than " + MAX_TENSORS + " outputs");
        }
        checkLength("an output's name", name);
        lease.take(RequestInput.OVERHEAD_BYTES + name.length());
        if (!outputs.add(name)) {
            throw InputChecks.requestedTwice(name);
        }
    }

    InferenceRequest build(Map<String, Object> given) {
        List<Tensor> tensors = new ArrayList<>(inputs.size());
        for (RequestInput input : inputs.values()) {
            checkLength("an input's " + ContentTypes.PARAMETER, input.contentType());
            lease.take(input.contentType().length());
            tensors.add(input.tensor().withParameters(input.parameters()));
        }
        checkLength("the request's " + ContentTypes.PARAMETER, ContentTypes.among(given));
        Map<String, Object> parameters = new HashMap<>(ContentTypes.asParameters(contract.contentType()));
        parameters.putAll(given);
        return new InferenceRequest(tensors, List.copyOf(outputs), parameters);
    }

    private static void checkLength(String subject, String text) {
        if (text.length() > MAX_TEXT_LENGTH) {
            throw Refusal.invalid(subject + " is longer than " + MAX_TEXT_LENGTH + " characters: " + Text.quote(text));
        }
    }
}
