package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.repository.Repository;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A small JSON object whose fields may come in any order. A null counts as absent, and a value of the wrong type or
 * range throws a {@link Refusal} that names its field.
 */
public final class JsonFields {
    private final String path;
    private final Map<String, Value> values = new LinkedHashMap<>();

    /** A field's value, and how an error message describes it. */
    private record Value(Object content, String description) {}

    private JsonFields(String path) {
        this.path = path;
    }

    /** Reads a JSON object. An empty body counts as an object without fields. */
    public static JsonFields read(byte[] body) {
        JsonFields fields = new JsonFields("");
        if (body.length > 0) {
            JsonCursor.readBody(body, body.length, fields::fill);
        }
        return fields;
    }

    /** Refuses unknown fields. If a misspelt field were ignored, the call would mean something else. */
    public JsonFields allowOnly(List<String> known) {
        for (String name : values.keySet()) {
            if (!known.contains(name)) {
                throw Refusal.invalid("unknown field " + Text.quote(path + name) + "; "
                        + (known.isEmpty() ? "there are none here" : "the fields are " + String.join(", ", known)));
            }
        }
        return this;
    }

    public Optional<String> text(String name) {
        return get(
                name,
                "a string",
                content -> content instanceof String text && UTF_8.newEncoder().canEncode(text) ? text : null);
    }

    public String requiredText(String name) {
        return text(name).orElseThrow(() -> Refusal.invalid("the field " + path + name + " is missing"));
    }

    public Optional<Long> wholeNumber(String name, long min, long max) {
        return get(
                name,
                "a whole number from " + min + " to " + max,
                content -> content instanceof Double number
                                && number == Math.rint(number)
                                && number >= min
                                && number <= max
                        ? number.longValue()
                        : null);
    }

    public Optional<Duration> seconds(String name, long max) {
        return get(
                name,
                "a number of seconds from 0 to " + max,
                content -> content instanceof Double number && number >= 0 && number <= max
                        ? Duration.ofMillis((long) Math.ceil(1000 * number))
                        : null);
    }

    /** Reads a version that is written as a number or a string. The inner result is empty for the empty string. */
    public Optional<OptionalLong> version(String name) {
        return get(name, "a version's number", content -> {
            String text = content instanceof List ? "[]" : plain(content);
            OptionalLong version = Repository.parseVersion(text);
            return version.isPresent() || text.isEmpty() ? version : null;
        });
    }

    /** Reads a number, a string or a list of them as a settings file would give it, with commas between a list's items. */
    public <T> Optional<T> setting(String name, Function<String, T> reader) {
        try {
            return get(
                            name,
                            "a number, a string or a list of them",
                            content -> content instanceof JsonFields ? null : content)
                    .map(content -> content instanceof List<?> items
                            ? items.stream().map(JsonFields::plain).collect(Collectors.joining(","))
                            : plain(content))
                    .map(text -> Values.named(path + name, text, reader));
        } catch (SettingsException e) {
            throw Refusal.invalid(String.valueOf(e.getMessage()));
        }
    }

    public boolean has(String name) {
        return values.containsKey(name);
    }

    /** Returns a nested object, which has no fields if it is absent. */
    public JsonFields section(String name) {
        return get(name, "an object", content -> content instanceof JsonFields inner ? inner : null)
                .orElseGet(() -> new JsonFields(path + name + "."));
    }

    private <T> Optional<T> get(String name, String expected, Function<Object, @Nullable T> reader) {
        Value value = values.get(name);
        if (value == null) {
            return Optional.empty();
        }
        T result = reader.apply(value.content);
        if (result == null) {
            throw Refusal.invalid(path + name + ": expected " + expected + ", found " + value.description);
        }
        return Optional.of(result);
    }

    private void fill(JsonCursor json) throws IOException {
        for (String name = json.nextField(); name != null; name = json.nextField()) {
            String description = json.found();
            if (values.put(name, new Value(readValue(json, name), description)) != null) {
                throw Refusal.invalid(Text.quote(path + name) + " is given twice");
            }
        }
    }

    private Object readValue(JsonCursor json, String name) throws IOException {
        JsonToken token = json.parser.currentToken();
        if (token == JsonToken.START_OBJECT) {
            JsonFields inner = new JsonFields(path + name + ".");
            inner.fill(json);
            return inner;
        }
        if (token == JsonToken.START_ARRAY) {
            List<Object> items = new ArrayList<>();
            while (json.parser.nextToken() != JsonToken.END_ARRAY) {
                items.add(readValue(json, name));
            }
            return items;
        }
        json.skip();
        if (token.isNumeric()) {
            return json.parser.getDoubleValue();
        }
        return token == JsonToken.VALUE_STRING ? json.parser.getText() : token;
    }

    private static String plain(Object content) {
        return content instanceof Double number && number == Math.rint(number) && Math.abs(number) < 1e15
                ? Long.toString(number.longValue())
                : content.toString();
    }
}
