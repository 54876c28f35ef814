package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import dev.glasshive.common.Json;
import dev.glasshive.inference.DataType;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Base64;

/** Reads an input's values one by one, as its datatype and its content type describe them, and passes them to a sink. */
final class ValueSource {
    private final RequestInput input;
    private final DataType type;
    private final ByteBuffer data;
    private final ValueSink sink;
    private int index;

    ValueSource(RequestInput input, ValueSink sink) {
        this.input = input;
        this.type = input.type();
        this.data = input.tensor().data();
        this.sink = sink;
    }

    /** Whether the input's elements are text that stands for other values. */
    static boolean isEncoded(RequestInput input) {
        return holdsJson(input)
                || (input.type() == DataType.BYTES && input.contentType().equals(ContentTypes.BASE64));
    }

    static boolean holdsJson(RequestInput input) {
        return input.type() == DataType.BYTES && input.contentType().equals(ContentTypes.JSON);
    }

    void copyNext() {
        if (input.isNull(index++)) {
            data.position(data.position() + type.width());
            sink.putNull();
        } else if (type.isFloatingPoint()) {
            sink.putFloat(Elements.nextFloat(data, type));
        } else if (type == DataType.BYTES) {
            copyText(Elements.nextBytes(data));
        } else {
            long value = Elements.nextInteger(data, type);
            if (value < 0 && type == DataType.UINT64) {
                sink.putLargeUnsigned(value);
            } else {
                sink.putInteger(value);
            }
        }
    }

    private void copyText(ByteBuffer text) {
        switch (input.contentType()) {
            case ContentTypes.JSON -> copyJson(text);
            case ContentTypes.BASE64 -> sink.putBytes(fromBase64(text));
            default -> sink.putBytes(text);
        }
    }

    /** As in MLServer, an element that is not padded base64 is kept as it came. */
    private static ByteBuffer fromBase64(ByteBuffer text) {
        try {
            return text.remaining() % 4 == 0 ? Base64.getDecoder().decode(text.duplicate()) : text;
        } catch (IllegalArgumentException e) {
            return text;
        }
    }

    private void copyJson(ByteBuffer text) {
        try (JsonParser json =
                Json.FACTORY.createParser(UTF_8.decode(text.duplicate()).toString())) {
            if (json.nextToken() == null || !copyScalar(json) || json.nextToken() != null) {
                throw notAScalar(text);
            }
        } catch (IOException e) {
            throw notAScalar(text);
        }
    }

    /** Returns false if no datatype holds the parser's value. */
    private boolean copyScalar(JsonParser json) throws IOException {
        switch (json.currentToken()) {
            case VALUE_NULL -> sink.putNull();
            case VALUE_TRUE, VALUE_FALSE -> sink.putInteger(json.getBooleanValue() ? 1 : 0);
            case VALUE_STRING -> sink.putBytes(UTF_8.newEncoder().encode(CharBuffer.wrap(json.getText())));
            case VALUE_NUMBER_FLOAT -> {
                // Digits that overflow are refused, unlike the word Infinity.
                if (!json.isNaN() && Double.isInfinite(json.getDoubleValue())) {
                    return false;
                }
                sink.putFloat(json.getDoubleValue());
            }
            case VALUE_NUMBER_INT -> {
                BigInteger value = json.getBigIntegerValue();
                if (value.signum() > 0 && value.bitLength() == Long.SIZE) {
                    sink.putLargeUnsigned(value.longValue());
                } else {
                    sink.putInteger(json.getLongValue());
                }
            }
            default -> {
                return false;
            }
        }
        return true;
    }

    private Refusal notAScalar(ByteBuffer text) {
        return input.invalid("the value at index " + (index - 1) + " is " + Elements.describe(text) + "; with "
                + ContentTypes.JSON + ", expected the JSON of a string, a 64-bit number, a boolean or null");
    }
}
