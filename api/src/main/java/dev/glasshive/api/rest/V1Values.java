package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.JsonCursor;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.inference.DataType;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** The values of one tensor of a V1 request, collected row by row, with the shape and the datatype that they show. */
final class V1Values {
    private static final byte[] START = "{\"data\":[".getBytes(UTF_8);

    /** In how many of the request's objects this column has come. */
    long mentions;

    private final String subject;
    private final Payload flat;

    /** The length of the lists at each depth within a row, as far as one has ended there. */
    private final Map<Integer, Long> lengths = new TreeMap<>();

    private final Set<JsonToken> kinds = EnumSet.noneOf(JsonToken.class);
    private int valueDepth = -1;
    private long rows;

    V1Values(String subject, BufferBudget.Lease lease) {
        this.subject = subject;
        this.flat = new Payload(lease);
        flat.write(START, 0, START.length);
    }

    /** Reads a value, or nested lists of values. */
    void addRow(JsonCursor json) throws IOException {
        rows++;
        read(json, 0);
    }

    long[] shape() {
        return LongStream.concat(LongStream.of(rows), lengths.values().stream().mapToLong(Long::longValue))
                .toArray();
    }

    boolean isText() {
        return kinds.contains(JsonToken.VALUE_STRING);
    }

    /** The datatype that NumPy would give these values. */
    DataType type() {
        boolean hasNumbers = kinds.contains(JsonToken.VALUE_NUMBER_INT) || kinds.contains(JsonToken.VALUE_NUMBER_FLOAT);
        if (isText() && hasNumbers) {
            throw Refusal.invalid(
                    subject + ": text and numbers are mixed; send each row as an object with its columns' names");
        } else if (isText()) {
            return DataType.BYTES;
        } else if (kinds.contains(JsonToken.VALUE_NULL) || kinds.contains(JsonToken.VALUE_NUMBER_FLOAT)) {
            return DataType.FP64;
        }
        return hasNumbers ? DataType.INT64 : DataType.BOOL;
    }

    void moveTo(RequestInput input) {
        flat.write(']');
        flat.write('}');
        JsonCursor.readBody(flat.array(), flat.size(), json -> {
            json.nextField();
            JsonTensorReader.read(json, input, flat.array(), flat.size());
            json.nextField();
        });
        flat.discard();
    }

    private void read(JsonCursor json, int depth) throws IOException {
        JsonToken token = json.parser.currentToken();
        if (token == JsonToken.START_OBJECT) {
            throw json.unexpected(subject, "a value or a list");
        } else if (token != JsonToken.START_ARRAY) {
            addValue(json, depth);
            return;
        } else if (depth + 1 == RequestBuilder.MAX_RANK) {
            throw RequestBuilder.tooManyDimensions();
        } else if (depth == valueDepth) {
            throw ragged();
        }
        long length = 0;
        while (json.parser.nextToken() != JsonToken.END_ARRAY) {
            length++;
            read(json, depth + 1);
        }
        Long earlier = lengths.putIfAbsent(depth, length);
        if (earlier != null && earlier != length) {
            throw ragged();
        }
    }

    private void addValue(JsonCursor json, int depth) throws IOException {
        if ((valueDepth >= 0 && valueDepth != depth) || lengths.containsKey(depth)) {
            throw ragged();
        } else if (valueDepth >= 0) {
            flat.write(',');
        }
        valueDepth = depth;
        kinds.add(json.parser.currentToken());
        String text = json.parser.getText();
        boolean isString = json.parser.hasToken(JsonToken.VALUE_STRING);
        if (isString && !UTF_8.newEncoder().canEncode(text)) {
            throw Refusal.invalid(subject + ": a string has half of a surrogate pair");
        }
        byte[] bytes = (isString
                        ? '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"'
                        : text)
                .getBytes(UTF_8);
        flat.write(bytes, 0, bytes.length);
    }

    private Refusal ragged() {
        return Refusal.invalid(subject + ": row " + rows + " is ragged, or has another shape than the first");
    }
}
