package dev.glasshive.api.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferRequest.InferInputTensor;
import dev.glasshive.api.grpc.wire.ModelInferRequest.InferRequestedOutputTensor;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Classification;
import dev.glasshive.core.request.ContentTypes;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.core.request.TensorWriter;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.JsonValue;
import dev.glasshive.worker.link.WireParameters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Reads a ModelInferRequest from its bytes. The generated parser would build every list before anything could be
 * checked, at up to a hundred times the message's size. Here a tensor gets memory from the call's lease, and only
 * once its shape has been checked against the message's size.
 */
final class InferRequestReader {
    private static final int MAP_KEY = 1;
    private static final int MAP_VALUE = 2;

    private final Payload body;
    private String modelName = "";
    private String modelVersion = "";
    private String id = "";
    private int inputCount;
    private int rawCount;
    private boolean hasParameters;

    /** Reads one field, or returns false to have it skipped. */
    private interface FieldReader {
        boolean read(int field, boolean delimited, CodedInputStream in) throws IOException;
    }

    /** {@code onId} gets an id that is not empty as soon as it has been read, since the rest may be malformed. */
    InferRequestReader(Payload body, Consumer<String> onId) {
        this.body = body;
        walk(body.view(), (field, delimited, in) -> {
            switch (delimited ? field : 0) {
                case ModelInferRequest.MODEL_NAME_FIELD_NUMBER -> modelName = in.readString();
                case ModelInferRequest.MODEL_VERSION_FIELD_NUMBER -> modelVersion = in.readString();
                case ModelInferRequest.ID_FIELD_NUMBER -> {
                    id = in.readString();
                    if (!id.isEmpty()) {
                        onId.accept(id);
                    }
                }
                default -> {
                    inputCount += delimited && field == ModelInferRequest.INPUTS_FIELD_NUMBER ? 1 : 0;
                    hasParameters |= field == ModelInferRequest.PARAMETERS_FIELD_NUMBER;
                    rawCount += delimited && field == ModelInferRequest.RAW_INPUT_CONTENTS_FIELD_NUMBER ? 1 : 0;
                    return false;
                }
            }
            return true;
        });
    }

    String modelName() {
        return modelName;
    }

    String modelVersion() {
        return modelVersion;
    }

    String id() {
        return id;
    }

    long decodingWork() {
        return body.size();
    }

    /** Returns whether the request was raw, as its reply must then be. */
    boolean readTensors(RequestBuilder request) {
        if (rawCount > 0 && rawCount != inputCount) {
            throw Refusal.invalid("raw_input_contents has " + rawCount + " entries for " + inputCount
                    + " inputs; expected one for each");
        }
        Queue<RequestInput> inputs = new ArrayDeque<>();
        forEach(body.view(), ModelInferRequest.INPUTS_FIELD_NUMBER, input -> inputs.add(readInput(input, request)));
        if (request.signature().open()) {
            readForOpenSignature(request, inputs.iterator());
        } else if (request.needsConversion()) {
            readContentTypes(request, inputs.iterator());
        }
        forEach(
                body.view(),
                ModelInferRequest.RAW_INPUT_CONTENTS_FIELD_NUMBER,
                data -> inputs.remove().setRaw(data));
        forEach(body.view(), ModelInferRequest.OUTPUTS_FIELD_NUMBER, output -> readOutput(output, request));
        if (hasParameters) {
            forEach(body.view(), ModelInferRequest.PARAMETERS_FIELD_NUMBER, entry -> {
                String name = text(entry, MAP_KEY);
                if (SchedulingParameters.isParameter(name)) {
                    request.schedule(name, wholeNumber(entry));
                }
            });
        }
        return rawCount > 0 || inputCount == 0;
    }

    /** Gives up the message once it has been read, unless raw tensors are views of it. */
    void release() {
        if (rawCount == 0) {
            body.discard();
        }
    }

    private RequestInput readInput(ByteBuffer message, RequestBuilder request) {
        RequestInput input = request.input(
                text(message, InferInputTensor.NAME_FIELD_NUMBER),
                text(message, InferInputTensor.DATATYPE_FIELD_NUMBER),
                readShape(message));
        if (rawCount > 0) {
            forEach(message, InferInputTensor.CONTENTS_FIELD_NUMBER, contents -> {
                if (contents.hasRemaining()) {
                    throw input.invalid(
                            "it has contents, and the request has raw_input_contents; expected one of them");
                }
            });
            return input;
        }
        Optional<TypedContents> kind = TypedContents.of(input.type());
        if (kind.isEmpty() && input.declaredCount() > 0) {
            throw input.invalid(input.type() + " can only be sent in raw_input_contents");
        }
        TensorWriter values = input.startValues(body.size());
        forEach(
                message,
                InferInputTensor.CONTENTS_FIELD_NUMBER,
                contents -> walk(contents, (field, delimited, in) -> {
                    if (kind.isEmpty() || field != kind.get().field) {
                        throw input.invalid("expected its values in "
                                + kind.map(TypedContents::fieldName).orElse("raw_input_contents"));
                    }
                    repeated(
                            in,
                            delimited && input.type() != DataType.BYTES,
                            () -> kind.get().readValue(in, values));
                    return true;
                }));
        values.finish();
        return input;
    }

    private void readForOpenSignature(RequestBuilder request, Iterator<RequestInput> inputs) {
        request.setParameters(parameters(
                body.view(), ModelInferRequest.PARAMETERS_FIELD_NUMBER, SchedulingParameters::isParameter, request));
        forEach(
                body.view(),
                ModelInferRequest.INPUTS_FIELD_NUMBER,
                input -> inputs.next()
                        .setParameters(
                                parameters(input, InferInputTensor.PARAMETERS_FIELD_NUMBER, name -> false, request)));
    }

    /** Returns a message's parameters, less those that the server has {@code consumed}. */
    private static Map<String, Object> parameters(
            ByteBuffer message, int parametersField, Predicate<String> consumed, RequestBuilder request) {
        Map<String, Object> kept = new HashMap<>();
        forEach(message, parametersField, entry -> {
            // This comes before any copy. A character takes at most three bytes, so the parameter is over the limit.
            if (entry.remaining() > 4 * WireParameters.MAX_LENGTH) {
                throw RequestBuilder.parametersTooLong();
            }
            String name = text(entry, MAP_KEY);
            if (!consumed.test(name)) {
                forEach(
                        entry,
                        MAP_VALUE,
                        value -> valueOf(value).ifPresent(found -> request.keepParameter(kept, name, found)));
            }
        });
        return kept;
    }

    private static Optional<Object> valueOf(ByteBuffer message) {
        Object[] last = {null};
        walk(message, (field, delimited, in) -> {
            switch (delimited == (field == InferParameter.STRING_PARAM_FIELD_NUMBER) ? field : 0) {
                case InferParameter.BOOL_PARAM_FIELD_NUMBER -> last[0] = in.readBool();
                case InferParameter.INT64_PARAM_FIELD_NUMBER -> last[0] = in.readInt64();
                case InferParameter.STRING_PARAM_FIELD_NUMBER -> last[0] = in.readString();
                case InferParameter.DOUBLE_PARAM_FIELD_NUMBER -> last[0] = in.readDouble();
                case InferParameter.UINT64_PARAM_FIELD_NUMBER -> {
                    long bits = in.readUInt64();
                    last[0] = bits < 0 ? new JsonValue(Long.toUnsignedString(bits)) : Long.valueOf(bits);
                }
                default -> {
                    return false;
                }
            }
            return true;
        });
        return Optional.ofNullable(last[0]);
    }

    private void readContentTypes(RequestBuilder request, Iterator<RequestInput> inputs) {
        request.setContentType(contentType(body.view(), ModelInferRequest.PARAMETERS_FIELD_NUMBER));
        forEach(
                body.view(),
                ModelInferRequest.INPUTS_FIELD_NUMBER,
                input -> inputs.next().setContentType(contentType(input, InferInputTensor.PARAMETERS_FIELD_NUMBER)));
    }

    /** Returns the content type among a message's parameters, or an empty string. */
    private static String contentType(ByteBuffer message, int parametersField) {
        String[] last = {""};
        forEach(message, parametersField, entry -> {
            if (text(entry, MAP_KEY).equals(ContentTypes.PARAMETER)) {
                forEach(entry, MAP_VALUE, value -> last[0] = text(value, InferParameter.STRING_PARAM_FIELD_NUMBER));
            }
        });
        return last[0];
    }

    private static long[] readShape(ByteBuffer message) {
        List<Long> shape = new ArrayList<>();
        walk(message, (field, delimited, in) -> {
            if (field == InferInputTensor.SHAPE_FIELD_NUMBER) {
                repeated(in, delimited, () -> {
                    if (shape.size() == RequestBuilder.MAX_RANK) {
                        throw RequestBuilder.tooManyDimensions();
                    }
                    shape.add(in.readInt64());
                });
            }
            return field == InferInputTensor.SHAPE_FIELD_NUMBER;
        });
        return shape.stream().mapToLong(Long::longValue).toArray();
    }

    private static void readOutput(ByteBuffer message, RequestBuilder request) {
        long[] classes = {0};
        forEach(message, InferRequestedOutputTensor.PARAMETERS_FIELD_NUMBER, entry -> {
            if (text(entry, MAP_KEY).equals(Classification.PARAMETER)) {
                classes[0] = wholeNumber(entry);
            }
        });
        Map<String, Object> others = request.signature().open()
                ? parameters(
                        message,
                        InferRequestedOutputTensor.PARAMETERS_FIELD_NUMBER,
                        Classification.PARAMETER::equals,
                        request)
                : Map.of();
        request.output(text(message, InferRequestedOutputTensor.NAME_FIELD_NUMBER), classes[0], others);
    }

    /** Reads a parameter's value as signed or unsigned, since clients send both. */
    private static long wholeNumber(ByteBuffer entry) {
        long[] number = {0};
        forEach(
                entry,
                MAP_VALUE,
                value -> walk(value, (field, delimited, in) -> {
                    boolean unsigned = field == InferParameter.UINT64_PARAM_FIELD_NUMBER;
                    if (delimited || !(unsigned || field == InferParameter.INT64_PARAM_FIELD_NUMBER)) {
                        throw Refusal.invalid(text(entry, MAP_KEY) + ": expected an int64_param or a uint64_param");
                    }
                    long bits = in.readInt64();
                    number[0] = unsigned && bits < 0 ? Long.MAX_VALUE : bits;
                    return true;
                }));
        return number[0];
    }

    /** Reads a repeated number, which comes either packed or as one field for each value. */
    private static void repeated(CodedInputStream in, boolean packed, Call.Step readOne) throws IOException {
        if (!packed) {
            readOne.run();
            return;
        }
        int outer = in.pushLimit(in.readRawVarint32());
        while (!in.isAtEnd()) {
            readOne.run();
        }
        in.popLimit(outer);
    }

    private static String text(ByteBuffer message, int wanted) {
        String[] last = {""};
        forEach(message, wanted, value -> last[0] = UTF_8.decode(value).toString());
        return last[0];
    }

    /** Passes on a view of each length-delimited field with this number. */
    private static void forEach(ByteBuffer message, int wanted, Consumer<ByteBuffer> action) {
        walk(message, (field, delimited, in) -> {
            if (field == wanted && delimited) {
                int length = in.readRawVarint32();
                int start = message.position() + in.getTotalBytesRead();
                in.skipRawBytes(length);
                action.accept(message.slice(start, length));
            }
            return field == wanted && delimited;
        });
    }

    private static void walk(ByteBuffer message, FieldReader reader) {
        CodedInputStream in = CodedInputStream.newInstance(message);
        try {
            for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
                boolean delimited = WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_LENGTH_DELIMITED;
                if (!reader.read(WireFormat.getTagFieldNumber(tag), delimited, in)) {
                    in.skipField(tag);
                }
            }
        } catch (IOException e) {
            throw Refusal.invalid("the message is not a ModelInferRequest: " + e.getMessage());
        }
    }
}
