package dev.glasshive.core.request;

import dev.glasshive.common.Secrets;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;

/**
 * Everything in a request to an open signature but its id, its values and its number of rows: the inputs' names, datatypes,
 * trailing shapes and parameters, the request's parameters, and the outputs that it asks for with theirs. Any of them can change
 * what the model does. It is a digest, so that a request with thousands of inputs is quick to compare and small to keep.
 */
public record RequestForm(String digest) {
    /** The form of every request to a fixed signature, which leaves a request too little freedom to need one. */
    public static final RequestForm FIXED = new RequestForm("");

    public static RequestForm of(InferenceRequest request, Signature signature) {
        if (!signature.open()) {
            return FIXED;
        }
        StringBuilder text = new StringBuilder().append(request.inputs().size()).append(';');
        for (Tensor input : request.inputs()) {
            appendText(text, input.name());
            text.append(input.type()).append(' ').append(input.rank());
            for (int axis = 1; axis < input.rank(); axis++) {
                text.append(',').append(input.dimension(axis));
            }
            appendParameters(text, input.parameters());
        }
        appendParameters(text, request.parameters());
        request.outputs().forEach(output -> appendText(text, output));
        request.outputParameters().forEach(parameters -> appendParameters(text, parameters));
        ByteBuffer bytes = ByteBuffer.allocate(Character.BYTES * text.length());
        bytes.asCharBuffer().put(text.toString());
        return new RequestForm(HexFormat.of().formatHex(Secrets.sha256().digest(bytes.array())));
    }

    public boolean isOpen() {
        return !digest.isEmpty();
    }

    private static void appendParameters(StringBuilder text, Map<String, Object> parameters) {
        text.append('{');
        parameters.forEach((name, value) -> {
            appendText(text, name);
            text.append(value.getClass().getSimpleName());
            appendText(text, value.toString());
        });
        text.append('}');
    }

    /** The length comes first, so that no name can pass for several fields. */
    private static void appendText(StringBuilder text, String value) {
        text.append(value.length()).append(':').append(value);
    }
}
