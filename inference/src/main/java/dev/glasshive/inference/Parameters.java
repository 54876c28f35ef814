package dev.glasshive.inference;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** The rule for the parameters of a tensor or a request. */
final class Parameters {
    private Parameters() {}

    /** Returns an immutable copy in the order of the names, so that equal parameters are always written alike. */
    static Map<String, Object> copyOf(Map<String, ?> parameters) {
        if (parameters.isEmpty()) {
            return Map.of();
        }
        parameters.forEach((name, value) -> {
            if (!(value instanceof String
                    || value instanceof Boolean
                    || value instanceof Long
                    || value instanceof Double
                    || value instanceof JsonValue)) {
                throw new IllegalArgumentException(
                        "the parameter '" + name + "' must be a string, a boolean, a long, a double or a JsonValue");
            }
        });
        return parameters.size() == 1 ? Map.copyOf(parameters) : Collections.unmodifiableMap(new TreeMap<>(parameters));
    }
}
