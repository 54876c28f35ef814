package dev.glasshive.worker.link;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** The parameters of a tensor or a request between processes: a JSON object of scalars, or no text if there are none. */
public final class WireParameters {
    private WireParameters() {}

    public static String write(Map<String, Object> parameters) {
        if (parameters.isEmpty()) {
            return "";
        }
        return Json.text(json -> {
            for (Map.Entry<String, Object> parameter : parameters.entrySet()) {
                json.writeObjectField(parameter.getKey(), parameter.getValue());
            }
        });
    }

    /**
     * A parameter that is null counts as absent.
     *
     * @throws IllegalArgumentException if the text is not an object of scalars
     */
    public static Map<String, Object> read(String text) {
        if (text.isEmpty()) {
            return Map.of();
        }
        Map<String, Object> parameters = new HashMap<>();
        try (JsonParser json = Json.FACTORY.createParser(text)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException("the parameters are not a JSON object: " + Text.quote(text));
            }
            for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
                switch (json.nextToken()) {
                    case VALUE_STRING -> parameters.put(name, json.getText());
                    case VALUE_TRUE, VALUE_FALSE -> parameters.put(name, json.getBooleanValue());
                    case VALUE_NUMBER_INT -> parameters.put(name, json.getLongValue());
                    case VALUE_NUMBER_FLOAT -> parameters.put(name, json.getDoubleValue());
                    case VALUE_NULL -> parameters.remove(name);
                    default ->
                        throw new IllegalArgumentException(
                                "the parameter " + Text.quote(name) + " is not a string, a number or a boolean");
                }
            }
        } catch (IOException e) {
            throw new IllegalArgumentException("the parameters are " + Json.describe(e), e);
        }
        return parameters;
    }
}
