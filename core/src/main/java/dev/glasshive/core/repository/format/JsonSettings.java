package dev.glasshive.core.repository.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.TextFiles;
import dev.glasshive.common.Values;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A JSON settings file, or one object in it. It tracks which keys have been taken, so that the rest can be reported.
 */
final class JsonSettings {
    private static final int MAX_BYTES = 64 * 1024;

    private final String fileName;
    private final String prefix;

    /** The whole file. */
    private final String document;

    /** Each value is a string, a list or an object. Nulls are left out. */
    private final Map<String, Object> unread = new LinkedHashMap<>();

    private final Set<String> nulls = new HashSet<>();

    private JsonSettings(String fileName, String prefix, String document) {
        this.document = document;
        this.fileName = fileName;
        this.prefix = prefix;
    }

    /** {@code shown} is the file as messages name it. */
    static JsonSettings read(Path file, String shown) {
        String text;
        try {
            text = TextFiles.read(file, MAX_BYTES);
        } catch (IOException e) {
            throw new SettingsException(shown + " " + e.getMessage(), e);
        }
        try (JsonParser parser =
                Json.FACTORY.createParser(text).enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)) {
            if (parser.nextToken() == JsonToken.START_OBJECT) {
                JsonSettings settings = new JsonSettings(shown, "", text).fill(parser);
                if (parser.nextToken() == null) {
                    return settings;
                }
            }
            throw new SettingsException(shown + ": expected one JSON object");
        } catch (IOException e) {
            throw new SettingsException(shown + ": " + Json.describe(e), e);
        }
    }

    /** MLServer takes 1.0 where it wants a whole number. Any other text is left as it is. */
    static String asWholeNumber(String text) {
        return text.replaceFirst("^(\\d+)\\.0+$", "$1");
    }

    /** Reads a key and marks it as taken. The reader gets a list with commas between its items. */
    <T> Optional<T> take(String key, Function<String, T> reader) {
        Object value = unread.remove(key);
        if (value instanceof JsonSettings) {
            throw new SettingsException(placeOf(key) + " must be a single value, not an object");
        }
        return Optional.ofNullable(value).map(present -> Values.named(placeOf(key), textOf(present), reader));
    }

    Optional<String> take(String key) {
        return take(key, text -> text);
    }

    /** Takes a list of the file's outermost object as JSON text; empty if it is absent or has no items. */
    Optional<String> takeListAsJson(String key) {
        Object value = unread.remove(key);
        if (value == null || value.equals(List.of())) {
            return Optional.empty();
        }
        if (!(value instanceof List<?> items) || !items.stream().allMatch(JsonSettings.class::isInstance)) {
            throw new SettingsException(placeOf(key) + " must be a list of objects");
        }
        return Optional.of(new String(
                Json.bytes(json -> {
                    try (JsonParser parser = Json.FACTORY.createParser(document)) {
                        parser.nextToken();
                        while (!key.equals(parser.nextFieldName())) {
                            parser.nextToken();
                            parser.skipChildren();
                        }
                        parser.nextToken();
                        json.copyCurrentStructure(parser);
                    }
                }),
                UTF_8));
    }

    /** Reads a key without taking it; empty if it is absent. */
    String peek(String key) {
        return textOf(unread.getOrDefault(key, ""));
    }

    /** The keys that have a single value, without taking them. */
    Map<String, String> scalars() {
        Map<String, String> found = new LinkedHashMap<>();
        unread.forEach((key, value) -> {
            if (value instanceof String text) {
                found.put(key, text);
            }
        });
        return found;
    }

    boolean isNull(String key) {
        return nulls.contains(key);
    }

    /** Takes the key if its value asks for what we do anyway, so that it is not reported as ignored. */
    void takeIfOneOf(String key, String... harmless) {
        if (unread.containsKey(key) && List.of(harmless).contains(textOf(unread.get(key)))) {
            unread.remove(key);
        }
    }

    /** Returns the object under a key, which is empty if the key is absent. */
    JsonSettings section(String key) {
        if (unread.getOrDefault(key, new JsonSettings(fileName, prefix + key + ".", document))
                instanceof JsonSettings section) {
            return section;
        }
        throw new SettingsException(placeOf(key) + " must be an object");
    }

    /** The full names of the keys that nobody has taken, unless they are empty. */
    List<String> untaken() {
        List<String> keys = new ArrayList<>();
        unread.forEach((key, value) -> {
            if (value instanceof JsonSettings section) {
                keys.addAll(section.untaken());
            } else if (!textOf(value).isEmpty()) {
                keys.add(prefix + key);
            }
        });
        return keys;
    }

    String placeOf(String key) {
        return fileName + ": " + prefix + key;
    }

    private JsonSettings fill(JsonParser parser) throws IOException {
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            if (parser.nextToken() == JsonToken.VALUE_NULL) {
                nulls.add(key);
            } else {
                unread.put(key, readValue(parser, key));
            }
        }
        return this;
    }

    private Object readValue(JsonParser parser, String key) throws IOException {
        if (parser.hasToken(JsonToken.START_OBJECT)) {
            return new JsonSettings(fileName, prefix + key + ".", document).fill(parser);
        }
        if (!parser.hasToken(JsonToken.START_ARRAY)) {
            return parser.getText();
        }
        List<Object> items = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            items.add(readValue(parser, key));
        }
        return items;
    }

    private static String textOf(Object value) {
        if (value instanceof List<?> items) {
            return items.stream().map(JsonSettings::textOf).collect(Collectors.joining(","));
        }
        return value instanceof String text ? text : "{...}";
    }
}
