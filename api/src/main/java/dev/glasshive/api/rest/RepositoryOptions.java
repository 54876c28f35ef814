package dev.glasshive.api.rest;

import dev.glasshive.core.request.JsonCursor;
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
                        case "parameters" -> RequestReader.readParameters(json, field, parameters::add);
                        default -> json.skip();
                    }
                }
            });
        }
        return new RepositoryOptions(ready[0], parameters);
    }
}
