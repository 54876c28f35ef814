package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.link.WireParameters;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Collects a request for a model with an open signature, which gets the inputs and output names as they were sent. */
final class OpenRequest {
    /** The most inputs, and the most requested outputs. */
    private static final int MAX_TENSORS = 10_000;

    /** The limit of a name and of a content type. */
    private static final int MAX_TEXT_LENGTH = 1024;

    /** About what the objects of one parameter take. */
    private static final int PARAMETER_OVERHEAD_BYTES = 160;

    /** These only say how tensors travel, so they must not keep requests from merging. */
    private static final Set<String> TRANSPORT_PARAMETERS =
            Set.of("binary_data", "binary_data_size", "binary_data_output");

    private final Contract contract;
    private final BufferBudget.Lease lease;
    private final Map<String, RequestInput> inputs = new LinkedHashMap<>();
    private final Map<String, Map<String, Object>> outputs = new LinkedHashMap<>();
    private long parameterLength;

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
        long[] known = shape.clone();
        int free = RequestInput.freeAxis(shape);
        if (free >= 0) {
            known[free] = 1;
        }
        InputChecks.checkDimensions(name, known);
        lease.take(RequestInput.OVERHEAD_BYTES + name.length());
        RequestInput input = new RequestInput(name, type, shape, lease, RequestInput.Use.OPEN);
        if (inputs.putIfAbsent(name, input) != null) {
            throw InputChecks.givenTwice(name);
        }
        return input;
    }

    void addOutput(String name, Map<String, Object> parameters) {
        if (outputs.size() == MAX_TENSORS) {
            throw Refusal.invalid("the request asks for more than " + MAX_TENSORS + " outputs");
        }
        checkLength("an output's name", name);
        lease.take(RequestInput.OVERHEAD_BYTES + name.length());
        if (outputs.putIfAbsent(name, parameters) != null) {
            throw InputChecks.requestedTwice(name);
        }
    }

    void keepParameter(Map<String, Object> into, String name, Object value) {
        boolean noContentType =
                name.equals(ContentTypes.PARAMETER) && !(value instanceof String text && !text.isEmpty());
        if (noContentType || TRANSPORT_PARAMETERS.contains(name)) {
            return;
        }
        long length = WireParameters.lengthOf(name, value);
        parameterLength += length;
        if (parameterLength > WireParameters.MAX_LENGTH) {
            throw RequestBuilder.parametersTooLong();
        }
        lease.take(PARAMETER_OVERHEAD_BYTES + Character.BYTES * length);
        into.put(name, value);
    }

    InferenceRequest build(Map<String, Object> given, String id) {
        List<Tensor> tensors = new ArrayList<>(inputs.size());
        for (RequestInput input : inputs.values()) {
            checkLength("an input's " + ContentTypes.PARAMETER, input.contentType());
            // Only the data has settled a free dimension.
            InputChecks.checkDimensions(input.name(), input.shape());
            InputChecks.checkRows(contract, input.name(), input.shape());
            tensors.add(input.tensor().withParameters(input.parameters(contract.rules())));
        }
        checkLength("the request's " + ContentTypes.PARAMETER, ContentTypes.among(given));
        Map<String, Object> parameters = new HashMap<>(ContentTypes.asParameters(contract.contentType()));
        parameters.putAll(given);
        return new InferenceRequest(
                tensors, List.copyOf(outputs.keySet()), parameters, List.copyOf(outputs.values()), id);
    }

    private static void checkLength(String subject, String text) {
        if (text.length() > MAX_TEXT_LENGTH) {
            throw Refusal.invalid(subject + " is longer than " + MAX_TEXT_LENGTH + " characters: " + Text.quote(text));
        }
    }
}
