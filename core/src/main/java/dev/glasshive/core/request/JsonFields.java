package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Text;
import dev.glasshive.core.repository.Repository;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A small JSON object whose fields may come in any order. A null counts as absent, and anything amiss is a {@link Refusal}. */
public final class JsonFields {
    private final String path;
    private final Map<String, Value> values = new LinkedHashMap<>();

    /** {@code shown} is for messages. */
    private record Value(Object content, String shown) {}

    private JsonFields(String path) {
        this.path = path;
    }

    /** No body at all has no fields. */
    public static JsonFields read(byte[] body) {
        JsonFields fields = new JsonFields("");
        if (body.length > 0) {
            JsonCursor.readBody(body, body.length, fields::fill);
        }
        return fields;
    }

    /** A misspelt field must not be passed over: the call would mean something else without it. */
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

    public Optional<Long> wholeNumber(String name, long least, long most) {
        return get(
                name,
                "a whole number from " + least + " to " + most,
                content -> content instanceof Double number
                                && number == Math.rint(number)
                                && number >= least
                                && number <= most
                        ? number.longValue()
                        : null);
    }

    public Optional<Duration> seconds(String name, long most) {
        return get(
                name,
                "a number of seconds from 0 to " + most,
                content -> content instanceof Double number && number >= 0 && number <= most
                        ? Duration.ofMillis((long) Math.ceil(1000 * number))
                        : null);
    }

    /** A version as a number or a string. The inner result is empty for the empty string. */
    public Optional<OptionalLong> version(String name) {
        return get(name, "a version's number", content -> {
            String text = content instanceof Double number && number == Math.rint(number) && number < 1e15
                    ? Long.toString(number.longValue())
                    : content.toString();
            OptionalLong version = Repository.parseVersion(text);
            return version.isPresent() || text.isEmpty() ? version : null;
        });
    }

    public boolean has(String name) {
        return values.containsKey(name);
    }

    /** One that is absent has no fields. */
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
            throw Refusal.invalid(path + name + ": expected " + expected + ", found " + value.shown);
        }
        return Optional.of(result);
    }

    private void fill(JsonCursor json) throws IOException {
        for (String name = json.nextField(); name != null; name = json.nextField()) {
            String shown = json.found();
            if (values.put(name, new Value(readValue(json, name), shown)) != null) {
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
        json.skip();
        if (token.isNumeric()) {
            return json.parser.getDoubleValue();
        }
        return token == JsonToken.VALUE_STRING ? json.parser.getText() : token;
    }
}
