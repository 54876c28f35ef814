package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import dev.glasshive.core.request.RequestBuilder;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Finds the id in the body of a request that is refused, so that its records can name it. */
final class IdScanner {
    private IdScanner() {}

    /** Returns null unless a usable id comes before {@code length}, and before any fault in the JSON's syntax. */
    static @Nullable String find(byte[] body, int length) {
        try (JsonParser parser = Json.FACTORY.createParser(body, 0, length)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
                if (parser.nextToken() == JsonToken.VALUE_STRING && field.equals("id")) {
                    int characters = parser.getTextLength();
                    return characters == 0 || characters > RequestBuilder.MAX_ID_LENGTH ? null : parser.getText();
                }
                parser.skipChildren();
            }
            return null;
        } catch (IOException e) {
            return null;
        }
    }
}
