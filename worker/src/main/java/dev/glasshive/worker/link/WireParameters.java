package dev.glasshive.worker.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.inference.JsonValue;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;

/** Parameters as JSON. Between processes they are one object, or no text if there are none. */
public final class WireParameters {
    /** The most characters in all parameters of a request, and in all those of a reply. */
    public static final int MAX_LENGTH = 1 << 20;

    public static final String TOO_LONG =
            "the parameters are longer than " + MAX_LENGTH + " characters in all; large values belong in a tensor";

    private WireParameters() {}

    public static String write(Map<String, Object> parameters) {
        if (parameters.isEmpty()) {
            return "";
        }
        return Json.text(json -> {
            for (Map.Entry<String, Object> parameter : parameters.entrySet()) {
                json.writeFieldName(parameter.getKey());
                Object value = parameter.getValue();
                // NaN stays bare here, or it would arrive as a string.
                if (value instanceof JsonValue || value instanceof Double) {
                    json.writeRawValue(value.toString());
                } else {
                    json.writeObject(value);
                }
            }
        });
    }

    /** Writes a parameter for a caller, whose parser may know no bare NaN. */
    public static void writeStrictly(JsonGenerator json, String name, Object value) throws IOException {
        json.writeFieldName(name);
        if (value instanceof JsonValue nested) {
            try (JsonParser parser = Json.FACTORY.createParser(nested.text())) {
                parser.nextToken();
                copy(parser, json, true);
            }
        } else {
            json.writeObject(value);
        }
    }

    /**
     * A parameter that is null counts as absent.
     *
     * @throws IllegalArgumentException if the text is not one JSON object
     */
    public static Map<String, Object> read(String text) {
        if (text.isEmpty()) {
            return Map.of();
        }
        Map<String, Object> parameters = new LinkedHashMap<>();
        try (JsonParser json = Json.FACTORY.createParser(text)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException("the parameters are not a JSON object: " + Text.quote(text));
            }
            for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
                if (json.nextToken() == JsonToken.VALUE_NULL) {
                    parameters.remove(name);
                } else {
                    parameters.put(name, readValue(json));
                }
            }
            if (json.nextToken() != null) {
                throw new IllegalArgumentException("the parameters go on after their JSON object");
            }
        } catch (IOException e) {
            throw new IllegalArgumentException("the parameters are " + Json.describe(e), e);
        }
        return parameters;
    }

    /**
     * Reads the value at whose first token the parser stands, and leaves the parser on its last.
     *
     * @throws IllegalArgumentException as soon as this value alone is known to be over {@link #MAX_LENGTH}
     */
    public static Object readValue(JsonParser json) throws IOException {
        return switch (json.currentToken()) {
            case VALUE_STRING -> {
                checkLength(json.getTextLength());
                yield json.getText();
            }
            case VALUE_TRUE, VALUE_FALSE -> json.getBooleanValue();
            case VALUE_NUMBER_FLOAT -> json.getDoubleValue();
            case VALUE_NUMBER_INT ->
                json.getNumberType() == JsonParser.NumberType.BIG_INTEGER
                        ? new JsonValue(json.getText())
                        : Long.valueOf(json.getLongValue());
            default -> {
                ByteArrayOutputStream text = new ByteArrayOutputStream();
                Json.write(text, out -> copy(json, out, false));
                yield new JsonValue(text.toString(UTF_8));
            }
        };
    }

    /** The characters that a parameter counts towards {@link #MAX_LENGTH}. */
    public static long lengthOf(String name, Object value) {
        return (long) name.length() + value.toString().length();
    }

    public static long lengthOf(Map<String, Object> parameters) {
        return parameters.isEmpty()
                ? 0
                : parameters.entrySet().stream()
                        .mapToLong(parameter -> lengthOf(parameter.getKey(), parameter.getValue()))
                        .sum();
    }

    /** Throws an {@link IllegalArgumentException} if the length is over {@link #MAX_LENGTH}. */
    public static void checkLength(long length) {
        if (length > MAX_LENGTH) {
            throw new IllegalArgumentException(TOO_LONG);
        }
    }

    /** Numbers keep their digits, which Jackson's own copying would round. */
    private static void copy(JsonParser from, JsonGenerator to, boolean quoteNaN) throws IOException {
        long length = 0;
        int depth = 0;
        do {
            JsonToken token = from.currentToken();
            length += Math.max(1, from.getTextLength());
            checkLength(length);
            if (token.isNumeric() && !from.isNaN()) {
                to.writeNumber(from.getText());
            } else if (token.isNumeric() && !quoteNaN) {
                to.writeNumber(Double.toString(from.getDoubleValue()));
            } else {
                to.copyCurrentEvent(from);
            }
            depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
        } while (depth > 0 && from.nextToken() != null);
    }
}
