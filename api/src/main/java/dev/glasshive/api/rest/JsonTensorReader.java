package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.NumberInput;
import dev.glasshive.common.Json;
import dev.glasshive.core.request.JsonCursor;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.core.request.TensorWriter;
import dev.glasshive.inference.DataType;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads one input's {@code data}: flat, nested as its shape, or a bare value for a single element. */
final class JsonTensorReader {

    private static final Map<String, Double> SPELT_OUT =
            Map.of("NaN", Double.NaN, "Infinity", Double.POSITIVE_INFINITY, "-Infinity", Double.NEGATIVE_INFINITY);

    private static final int MIN_FAST_VALUES = 8;

    private final JsonCursor json;
    private final JsonParser parser;
    private final RequestInput input;
    private final DataType type;
    private final TensorWriter values;

    /** The length of the first nested list along a dimension of -1, which the others must have too. */
    private long freeLength = -1;

    /** Null unless the tensor is FP32, and long enough for the fast parser to pay off. */
    private final @Nullable FloatListParser fastParser;

    private JsonTensorReader(JsonCursor json, RequestInput input, byte[] body, int jsonLength) {
        this.json = json;
        this.parser = json.parser;
        this.input = input;
        this.type = input.type();
        // A value takes at least a digit and a comma.
        this.values = input.startValues(jsonLength / 2);
        this.fastParser = type == DataType.FP32 && input.declaredCount() >= MIN_FAST_VALUES
                ? new FloatListParser(body, jsonLength)
                : null;
    }

    /** Reads the data into the input. It may overwrite the values in {@code body}, which {@code json} is reading. */
    static void read(JsonCursor json, RequestInput input, byte[] body, int jsonLength) {
        try {
            new JsonTensorReader(json, input, body, jsonLength).readData();
        } catch (IOException e) {
            throw input.invalid(Json.describe(e));
        }
    }

    private void readData() throws IOException {
        boolean nested = false;
        if (!parser.hasToken(JsonToken.START_ARRAY)) {
            readValue();
        } else if (readFast(Long.MAX_VALUE) == 0 && parser.currentToken() == JsonToken.START_ARRAY) {
            nested = true;
            readNested(0, 0);
        } else {
            for (JsonToken token = parser.currentToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
                if (token == JsonToken.START_ARRAY) {
                    throw ragged("a list among the values of a flat one");
                }
                readValue();
            }
        }
        values.finish();
        input.setFromJson(nested);
    }

    /** Lets the fast parser read the start of a list, moves to the first token left, and returns the count it read. */
    private long readFast(long maxValues) throws IOException {
        // The offset is unknown if the body is not UTF-8.
        long bracket = fastParser == null || maxValues < MIN_FAST_VALUES
                ? -1
                : parser.currentTokenLocation().getByteOffset();
        long taken = fastParser == null || bracket < 0 ? 0 : fastParser.readFast((int) bracket, maxValues, values);
        parser.nextToken();
        return taken;
    }

    /** Reads one nested list. The cursor is on its first token after the {@code alreadyRead} values. */
    private void readNested(int axis, long alreadyRead) throws IOException {
        long[] shape = input.shape();
        boolean innermost = axis + 1 >= shape.length;
        long expected = shape[axis] < 0 ? freeLength : shape[axis];
        long length = alreadyRead;
        for (JsonToken token = parser.currentToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
            if (innermost == (token == JsonToken.START_ARRAY)) {
                throw ragged(json.found() + " at depth " + (axis + 1));
            }
            if (++length > expected && expected >= 0) {
                throw ragged("a list of more than " + expected + " at depth " + (axis + 1));
            }
            if (innermost) {
                readValue();
            } else {
                readNested(axis + 1, readFast(axis + 2 == shape.length ? shape[axis + 1] : 0));
            }
        }
        if (expected < 0) {
            freeLength = length;
        } else if (length < expected) {
            throw ragged("a list of " + length + " at depth " + (axis + 1));
        }
    }

    private void readValue() throws IOException {
        if (type.isFloatingPoint()) {
            values.putFloat(readFloat());
        } else if (parser.hasToken(JsonToken.VALUE_NULL)) {
            values.putNull();
        } else if (type == DataType.BYTES) {
            readString();
        } else if (type == DataType.BOOL && parser.currentToken().isBoolean()) {
            values.putInteger(parser.getBooleanValue() ? 1 : 0);
        } else if (json.isPlainLong()) {
            values.putInteger(parser.getLongValue());
        } else {
            readUnusualInteger();
        }
    }

    private double readFloat() throws IOException {
        JsonToken token = parser.currentToken();
        if (token.isNumeric() && !parser.isNaN()) {
            char[] text = parser.getTextCharacters();
            // FP32 is rounded once, from the digits; by way of a double it would be rounded twice.
            double value = type == DataType.FP32
                    ? NumberInput.parseFloat(text, parser.getTextOffset(), parser.getTextLength(), true)
                    : NumberInput.parseDouble(text, parser.getTextOffset(), parser.getTextLength(), true);
            if (Double.isInfinite(value)) {
                throw values.unfit(json.found());
            }
            return value;
        }
        if (token.isNumeric()) {
            return parser.getDoubleValue();
        }
        Double spelt = token == JsonToken.VALUE_STRING ? SPELT_OUT.get(parser.getText()) : null;
        if (spelt == null && token != JsonToken.VALUE_NULL) {
            throw values.unfit(json.found());
        }
        return spelt == null ? Double.NaN : spelt;
    }

    private void readUnusualInteger() throws IOException {
        BigInteger value = json.exactInteger();
        if (value != null && value.bitLength() < Long.SIZE) {
            values.putInteger(value.longValue());
        } else if (value != null && type == DataType.UINT64 && value.signum() > 0 && value.bitLength() == Long.SIZE) {
            values.putBits(value.longValue());
        } else {
            throw values.unfit(json.found());
        }
    }

    private void readString() throws IOException {
        if (!parser.hasToken(JsonToken.VALUE_STRING)) {
            throw values.unfit(json.found());
        }
        try {
            CharBuffer text =
                    CharBuffer.wrap(parser.getTextCharacters(), parser.getTextOffset(), parser.getTextLength());
            values.putBytes(UTF_8.newEncoder().encode(text));
        } catch (CharacterCodingException e) {
            throw values.unfit("a string with half of a surrogate pair");
        }
    }

    private Refusal ragged(String found) {
        return input.invalid("the data is ragged, or not nested as the shape " + Arrays.toString(input.shape())
                + " expects: found " + found);
    }
}
