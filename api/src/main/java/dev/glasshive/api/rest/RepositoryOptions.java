package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.core.request.JsonCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The body of a repository call, which may be empty.
 *
 * @param parameters the names of the parameters that the caller sent
 */
record RepositoryOptions(boolean ready, List<String> parameters) {
    static RepositoryOptions read(byte[] body) {
        boolean[] ready = {false};
        List<String> parameters = new ArrayList<>();
        if (body.length > 0) {
            JsonCursor.readBody(body, body.length, json -> {
                for (String field = json.nextField(); field != null; field = json.nextField()) {
                    switch (field) {
                        case "ready" -> ready[0] = json.flag(field);
                        case "parameters" -> readNames(json, parameters);
                        default -> json.skip();
                    }
                }
            });
        }
        return new RepositoryOptions(ready[0], parameters);
    }

    private static void readNames(JsonCursor json, List<String> names) throws IOException {
        json.expect(JsonToken.START_OBJECT, "parameters", "an object");
        for (String name = json.nextField(); name != null; name = json.nextField()) {
            names.add(name);
            json.skip();
        }
    }
}
