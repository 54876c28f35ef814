package dev.glasshive.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** The server's one dialect of JSON: bare NaN and Infinity are read, and never written. */
public final class Json {
    private static final int MAX_DEPTH = 64;

    public static final JsonFactory FACTORY = new JsonFactoryBuilder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .enable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
            .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8)
            .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DEPTH)
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private Json() {}

    /** Writes one value. */
    public interface Content {
        void writeTo(JsonGenerator json) throws IOException;
    }

    /** Holds Jackson's mapper, which is slow to start, so that it is not started before the first record is written. */
    private static final class Records {
        static final ObjectMapper MAPPER = JsonMapper.builder()
                .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
                .defaultPropertyInclusion(JsonInclude.Value.ALL_NON_NULL)
                .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
                .disable(SerializationFeature.FLUSH_AFTER_WRITE_VALUE)
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .build();
    }

    /** Writes a record, a map or a list. A record's components get snake_case names, and null ones are left out. */
    public static Content of(Object value) {
        return json -> Records.MAPPER.writeValue(json, value);
    }

    public static void write(OutputStream out, Content content) throws IOException {
        try (JsonGenerator json = FACTORY.createGenerator(out)) {
            content.writeTo(json);
        }
    }

    public static byte[] bytes(Content content) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try {
            write(out, content);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return out.toByteArray();
    }

    public static String text(Record value) {
        return new String(bytes(of(value)), UTF_8);
    }

    /** Reads what {@link #text(Record)} has written. Fields that a later release has added are skipped. */
    public static <T extends Record> T read(String json, Class<T> type) throws IOException {
        return Records.MAPPER.readValue(json, type);
    }

    /** As {@link #object}, as text. */
    public static String text(Content fields) {
        return new String(bytes(object(fields)), UTF_8);
    }

    /** Writes an object with the fields that {@code fields} writes. */
    public static Content object(Content fields) {
        return json -> {
            json.writeStartObject();
            fields.writeTo(json);
            json.writeEndObject();
        };
    }

    /** Writes a list of strings and numbers. */
    public static Content array(List<?> items) {
        return json -> {
            json.writeStartArray();
            for (Object item : items) {
                json.writeObject(item);
            }
            json.writeEndArray();
        };
    }

    public static void field(JsonGenerator json, String name, Content value) throws IOException {
        json.writeFieldName(name);
        value.writeTo(json);
    }

    public static void unlessEmpty(JsonGenerator json, String name, String value) throws IOException {
        if (!value.isEmpty()) {
            json.writeStringField(name, value);
        }
    }

    /** What is wrong with a text, in words for whoever wrote it. */
    public static String describe(IOException failure) {
        if (!(failure instanceof JsonProcessingException json)) {
            return "not valid JSON: " + failure.getMessage();
        }
        JsonLocation at = json.getLocation();
        String problem = json.getOriginalMessage()
                .replaceAll(
                        "(?s) \\((start marker at|for \\w+ starting at) .*|[:,] (enable|from) `[^`]*`( to allow)?", "");
        return "not valid JSON" + (at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr())
                + ": " + problem;
    }
}
