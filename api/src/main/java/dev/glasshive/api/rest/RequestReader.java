package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Classification;
import dev.glasshive.core.request.ContentTypes;
import dev.glasshive.core.request.JsonCursor;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.link.WireParameters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the body of an inference request: JSON, and after it any binary tensors.
 *
 * <p>Values go straight into their tensor. If {@code data} comes before the name, type or shape, as it does when a
 * client sorts its keys, it is skipped and read in a second pass.
 */
final class RequestReader {
    /** The JSON length of a request that does not have the binary extension's header. */
    static final int ALL_JSON = -1;

    private final Payload body;
    private final int jsonLength;
    private final RequestBuilder request;
    private final ReplyOptions options = new ReplyOptions();

    /**
     * One entry for each input, in the body's order: the input if its data awaits the second pass, and otherwise null.
     */
    private final List<@Nullable RequestInput> deferred = new ArrayList<>();

    /** Whether the model has an open signature, and so gets the parameters that the server has no use for. */
    private final boolean open;

    private int binaryPosition;
    private boolean hasInputs;
    private boolean needsSecondPass;

    /** The fields of one input, in whatever order they come. */
    private static final class InputFields {
        @Nullable
        String name;

        @Nullable
        String datatype;

        long @Nullable [] shape;
        long binarySize = -1;
        boolean hasData;
        String contentType = "";
        Map<String, Object> parameters = Map.of();

        @Nullable
        RequestInput read;

        String subject(String field) {
            return name == null ? "an input's " + field : "input " + Text.quote(name) + ", " + field;
        }
    }

    private RequestReader(Payload body, int jsonLength, RequestBuilder request) {
        this.body = body;
        this.jsonLength = jsonLength;
        this.request = request;
        this.open = request.signature().open();
        this.binaryPosition = jsonLength;
    }

    /** {@code jsonLength} is the value of the binary extension's header, or {@link #ALL_JSON}. */
    static ReplyOptions read(Payload body, int jsonLength, RequestBuilder request) {
        RequestReader reader = new RequestReader(body, jsonLength == ALL_JSON ? body.size() : jsonLength, request);
        if (jsonLength == 0) {
            reader.readBareTensor();
        } else {
            reader.readAll();
        }
        return reader.options;
    }

    /** Estimates the work of decoding, in bytes of JSON. Binary tensors count less, since they are only checked. */
    static long workFor(Payload body, int jsonLength) {
        int json = jsonLength == ALL_JSON ? body.size() : jsonLength;
        return json + (body.size() - json) / 16L;
    }

    private void readAll() {
        JsonCursor.readBody(body.array(), jsonLength, this::readRequest);
        if (!hasInputs
                && (request.signature().open() || !request.signature().inputs().isEmpty())) {
            throw Refusal.invalid("the request has no \"inputs\"" + inputsHint());
        }
        if (binaryPosition < body.size()) {
            throw Refusal.invalid(
                    (body.size() - binaryPosition) + " bytes after the JSON belong to no input's binary_data_size");
        }
        if (needsSecondPass) {
            JsonCursor.readBody(body.array(), jsonLength, this::readDeferredData);
        }
    }

    private void readRequest(JsonCursor json) throws IOException {
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            switch (field) {
                case "id" -> {
                    options.id = RequestBuilder.checkId(json.text(field));
                    request.setId(options.id);
                }
                case "parameters" -> readRequestParameters(json);
                case "inputs" -> {
                    refuseRepeat(hasInputs, field);
                    hasInputs = true;
                    json.expect(JsonToken.START_ARRAY, field, "a list of objects");
                    while (json.nextObject(field)) {
                        readInput(json);
                    }
                }
                case "outputs" -> {
                    json.expect(JsonToken.START_ARRAY, field, "a list of objects");
                    while (json.nextObject(field)) {
                        readOutput(json);
                    }
                }
                default -> json.skip();
            }
        }
    }

    private void readRequestParameters(JsonCursor json) throws IOException {
        Map<String, Object> others = newParameters();
        readParameters(json, "parameters", name -> {
            if (name.equals("binary_data_output")) {
                options.binaryByDefault = json.flag(name);
            } else if (SchedulingParameters.isParameter(name)) {
                request.schedule(name, json.wholeNumber(name));
            } else if (open) {
                keep(json, name, others);
            } else if (isContentType(json, name)) {
                request.setContentType(json.text(name));
            }
        });
        if (open) {
            request.setParameters(others);
        }
    }

    private Map<String, Object> newParameters() {
        return open ? new HashMap<>() : Map.of();
    }

    private void keep(JsonCursor json, String name, Map<String, Object> into) throws IOException {
        try {
            request.keepParameter(into, name, WireParameters.readValue(json.parser));
        } catch (IllegalArgumentException e) {
            throw Refusal.invalid(String.valueOf(e.getMessage()));
        }
    }

    private void readInput(JsonCursor json) throws IOException {
        InputFields fields = new InputFields();
        fields.parameters = newParameters();
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            readInputField(json, field, fields);
        }
        RequestInput input = fields.read == null ? declare(fields) : fields.read;
        if (open) {
            input.setParameters(fields.parameters);
        } else {
            input.setContentType(fields.contentType);
        }
        boolean later = fields.hasData && fields.read == null;
        deferred.add(later ? input : null);
        needsSecondPass |= later;
        if (fields.binarySize >= 0 && fields.hasData) {
            throw input.invalid("it has both data and binary_data_size; expected one of them");
        } else if (fields.binarySize > body.size() - binaryPosition) {
            throw input.invalid("binary_data_size is " + fields.binarySize + ", but the body has "
                    + (body.size() - binaryPosition) + " bytes left after " + RestInference.JSON_LENGTH);
        } else if (fields.binarySize >= 0) {
            input.setRaw(ByteBuffer.wrap(body.array(), binaryPosition, (int) fields.binarySize));
            binaryPosition += (int) fields.binarySize;
        } else if (!fields.hasData) {
            if (input.declaredCount() > 0) {
                throw input.invalid("it has no data; expected data or the parameter binary_data_size");
            }
            input.setRaw(ByteBuffer.allocate(0));
        }
    }

    private void readInputField(JsonCursor json, String field, InputFields fields) throws IOException {
        switch (field) {
            case "name" -> {
                refuseRepeat(fields.name != null, field);
                fields.name = json.text("an input's name");
            }
            case "datatype" -> {
                refuseRepeat(fields.datatype != null, field);
                fields.datatype = json.text("an input's datatype");
            }
            case "shape" -> {
                refuseRepeat(fields.shape != null, field);
                fields.shape = readShape(json, fields);
            }
            case "parameters" ->
                readParameters(json, "an input's parameters", name -> {
                    if (name.equals("binary_data_size")) {
                        fields.binarySize = json.wholeNumber(fields.subject(name));
                        if (fields.binarySize < 0) {
                            throw Refusal.invalid(
                                    fields.subject(name) + ": expected 0 or more, found " + fields.binarySize);
                        }
                    } else if (open) {
                        keep(json, name, fields.parameters);
                    } else if (isContentType(json, name)) {
                        fields.contentType = json.text(name);
                    }
                });
            case "data" -> {
                refuseRepeat(fields.hasData, field);
                fields.hasData = true;
                if (fields.name == null || fields.datatype == null || fields.shape == null) {
                    json.skip();
                } else {
                    fields.read = declare(fields);
                    JsonTensorReader.read(json, fields.read, body.array(), jsonLength);
                }
            }
            default -> json.skip();
        }
    }

    private RequestInput declare(InputFields fields) {
        if (fields.name == null) {
            throw Refusal.invalid("an input has no name" + inputsHint());
        }
        if (fields.datatype == null || fields.shape == null) {
            throw Refusal.invalidInput(fields.name, "it has no " + (fields.shape == null ? "shape" : "datatype"));
        }
        return request.input(fields.name, fields.datatype, fields.shape);
    }

    private String inputsHint() {
        return request.signature().open() ? "" : "; the model's inputs are " + request.inputNames();
    }

    private void readOutput(JsonCursor json) throws IOException {
        String name = null;
        List<Boolean> binary = new ArrayList<>(1);
        long[] classes = {0};
        Map<String, Object> others = newParameters();
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            switch (field) {
                case "name" -> name = json.text("an output's name");
                case "parameters" ->
                    readParameters(json, "an output's parameters", parameter -> {
                        if (parameter.equals("binary_data")) {
                            binary.clear();
                            binary.add(json.flag(parameter));
                        } else if (parameter.equals(Classification.PARAMETER)) {
                            classes[0] = json.wholeNumber(parameter);
                        } else if (open) {
                            keep(json, parameter, others);
                        }
                    });
                default -> json.skip();
            }
        }
        if (name == null) {
            throw Refusal.invalid("a requested output has no name");
        }
        request.output(name, classes[0], others);
        if (!binary.isEmpty()) {
            options.binaryByOutput.put(name, binary.get(0));
        }
    }

    private void readDeferredData(JsonCursor json) throws IOException {
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            if (!field.equals("inputs")) {
                json.skip();
                continue;
            }
            for (int index = 0; json.nextObject(field); index++) {
                RequestInput input = deferred.get(index);
                for (String inner = json.nextField(); inner != null; inner = json.nextField()) {
                    if (input != null && inner.equals("data")) {
                        JsonTensorReader.read(json, input, body.array(), jsonLength);
                    } else {
                        json.skip();
                    }
                }
            }
        }
    }

    /** Reads a body without JSON as the model's one input. The body's size gives the one free dimension. */
    private void readBareTensor() {
        List<TensorSpec> required = request.signature().inputs().stream()
                .filter(spec -> !spec.optional())
                .toList();
        if (required.size() != 1) {
            throw Refusal.invalid(
                    "a body without JSON needs a model with one input; this one has " + request.inputNames());
        }
        TensorSpec spec = required.get(0);
        long[] shape =
                ModelMetadata.shapeOf(spec).stream().mapToLong(Long::longValue).toArray();
        int[] free = IntStream.range(0, shape.length)
                .filter(axis -> shape[axis] == TensorSpec.FREE)
                .toArray();
        // Of two free dimensions, the first must be the batch, which then gets one row.
        if (free.length > 2 || (free.length == 2 && free[0] != 0)) {
            throw Refusal.invalidInput(spec.name(), "a body without JSON cannot give the shape " + spec.shape());
        }
        Arrays.stream(free).forEach(axis -> shape[axis] = 1);
        ByteBuffer data = body.view();
        if (spec.type() == DataType.BYTES) {
            data = ByteBuffer.allocate(Integer.BYTES + body.size()).order(ByteOrder.LITTLE_ENDIAN);
            data.putInt(body.size()).put(body.view()).flip();
        } else if (free.length > 0) {
            shape[free[free.length - 1]] = body.size() / spec.type().width() / Math.max(1, Tensor.elementCount(shape));
        }
        request.input(spec.name(), spec.type().name(), shape).setRaw(data);
        options.binaryByDefault = true;
    }

    private static long[] readShape(JsonCursor json, InputFields fields) throws IOException {
        if (!json.parser.hasToken(JsonToken.START_ARRAY)) {
            throw json.unexpected(fields.subject("shape"), "a list of whole numbers");
        }
        long[] shape = new long[RequestBuilder.MAX_RANK];
        int rank = 0;
        while (json.parser.nextToken() != JsonToken.END_ARRAY) {
            if (rank == shape.length) {
                throw RequestBuilder.tooManyDimensions();
            }
            shape[rank++] = json.isPlainLong() ? json.parser.getLongValue() : json.wholeNumber(fields.subject("shape"));
        }
        return Arrays.copyOf(shape, rank);
    }

    interface ParameterReader {
        /** Reads the parameter's value if it knows the name. */
        void read(String name) throws IOException;
    }

    static void readParameters(JsonCursor json, String subject, ParameterReader parameter) throws IOException {
        json.expect(JsonToken.START_OBJECT, subject, "an object");
        for (String name = json.nextField(); name != null; name = json.nextField()) {
            parameter.read(name);
            json.skip();
        }
    }

    /** A content type that is not a string is ignored, like one that is unknown. */
    private static boolean isContentType(JsonCursor json, String parameter) {
        return parameter.equals(ContentTypes.PARAMETER) && json.parser.hasToken(JsonToken.VALUE_STRING);
    }

    private static void refuseRepeat(boolean seen, String field) {
        if (seen) {
            throw Refusal.invalid("the field \"" + field + "\" is given twice");
        }
    }
}
