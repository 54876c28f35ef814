package dev.glasshive.core.request;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/** Walks a JSON body, and turns an unexpected token into a refusal that says what was expected. */
public final class JsonCursor {
    /** UINT64's largest value has 20 digits. */
    private static final int MAX_INTEGER_DIGITS = 20;

    public final JsonParser parser;

    private JsonCursor(JsonParser parser) {
        this.parser = parser;
    }

    /** Reads a value, with the cursor on its first token, and leaves the cursor on its last. */
    public interface Reader {
        void read(JsonCursor json) throws IOException;
    }

    /** Reads a body that is one object. */
    public static void readBody(byte[] body, int length, Reader object) {
        try (JsonParser parser = Json.FACTORY.createParser(body, 0, length)) {
            if (parser.nextToken() == null) {
                throw Refusal.invalid("the body is empty; expected a JSON object");
            }
            JsonCursor json = new JsonCursor(parser);
            json.expect(JsonToken.START_OBJECT, "the body", "a JSON object");
            object.read(json);
            if (parser.nextToken() != null) {
                throw Refusal.invalid("the body goes on after its JSON object");
            }
        } catch (IOException e) {
            throw Refusal.invalid(Json.describe(e));
        }
    }

    /** Moves to the value of the object's next field that is not null, and returns its name; null at the end. */
    @Nullable
    public String nextField() throws IOException {
        String name = parser.nextFieldName();
        while (name != null && parser.nextToken() == JsonToken.VALUE_NULL) {
            name = parser.nextFieldName();
        }
        return name;
    }

    /** Moves to the array's next item, which must be an object; false at the end. */
    public boolean nextObject(String array) throws IOException {
        if (parser.nextToken() == JsonToken.END_ARRAY) {
            return false;
        }
        expect(JsonToken.START_OBJECT, array, "a list of objects");
        return true;
    }

    public void skip() throws IOException {
        parser.skipChildren();
    }

    public String text(String subject) throws IOException {
        expect(JsonToken.VALUE_STRING, subject, "a string");
        return parser.getText();
    }

    public boolean flag(String subject) throws IOException {
        if (!parser.currentToken().isBoolean()) {
            throw unexpected(subject, "true or false");
        }
        return parser.getBooleanValue();
    }

    /** Whether the value is written as an integer and fits a long. */
    public boolean isPlainLong() throws IOException {
        return parser.hasToken(JsonToken.VALUE_NUMBER_INT)
                && parser.getNumberType() != JsonParser.NumberType.BIG_INTEGER;
    }

    /** Returns the value if it is a whole number, however it is written (3, 3.0 or 3e0), and otherwise null. */
    @Nullable
    public BigInteger exactInteger() throws IOException {
        if (!parser.currentToken().isNumeric() || parser.isNaN()) {
            return null;
        }
        try {
            BigDecimal number = new BigDecimal(parser.getText()).stripTrailingZeros();
            // The size is checked first, since converting 1e999999999 would take minutes.
            boolean fits = number.scale() <= 0 && (long) number.precision() - number.scale() <= MAX_INTEGER_DIGITS;
            return fits ? number.toBigInteger() : null;
        } catch (NumberFormatException | ArithmeticException e) {
            return null;
        }
    }

    public long wholeNumber(String subject) throws IOException {
        if (isPlainLong()) {
            return parser.getLongValue();
        }
        BigInteger value = exactInteger();
        if (value == null || value.bitLength() >= Long.SIZE) {
            throw unexpected(subject, "a whole number");
        }
        return value.longValue();
    }

    public void expect(JsonToken token, String subject, String expected) throws IOException {
        if (!parser.hasToken(token)) {
            throw unexpected(subject, expected);
        }
    }

    /** Describes the present value for an error message. */
    public String found() throws IOException {
        return switch (parser.currentToken()) {
            case START_ARRAY -> "a list";
            case START_OBJECT -> "an object";
            case VALUE_STRING -> "the string " + Text.quote(parser.getText());
            default -> Text.shorten(parser.getText(), 40);
        };
    }

    public Refusal unexpected(String subject, String expected) throws IOException {
        return Refusal.invalid(subject + ": expected " + expected + ", found " + found());
    }
}
