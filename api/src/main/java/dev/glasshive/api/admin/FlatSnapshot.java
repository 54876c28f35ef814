package dev.glasshive.api.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.core.tenant.Framework;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** The frameworks' figures and the server's agent's, as one flat object of numbers. */
record FlatSnapshot(List<Framework> frameworks, Map<String, ? extends Number> agent) implements Json.Content {
    /** With the control characters, the space and whatever is not ASCII, these are what Mesos's tools expect encoded. */
    private static final String ENCODED = "$&+,/:;=?@\"<>#%{}\\^~[]|`";

    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStartObject();
        for (Map.Entry<String, ? extends Number> figure : agent.entrySet()) {
            json.writeObjectField(figure.getKey(), figure.getValue());
        }
        for (Framework framework : frameworks) {
            String prefix = "master/frameworks/" + encode(framework.name()) + "/" + framework.id() + "/";
            json.writeNumberField(prefix + "subscribed", framework.isSubscribed() ? 1 : 0);
            write(json, prefix + "calls", framework.meters().calls());
            write(json, prefix + "events", framework.meters().events());
        }
        json.writeEndObject();
    }

    /** The total is made from the same reading as its parts. */
    private static void write(JsonGenerator json, String key, Map<String, Long> byType) throws IOException {
        json.writeNumberField(
                key, byType.values().stream().mapToLong(Long::longValue).sum());
        for (Map.Entry<String, Long> type : byType.entrySet()) {
            json.writeNumberField(key + "/" + type.getKey(), type.getValue());
        }
    }

    private static String encode(String name) {
        StringBuilder encoded = new StringBuilder();
        for (byte next : name.getBytes(UTF_8)) {
            if (next <= ' ' || ENCODED.indexOf(next) >= 0) {
                encoded.append('%').append(HexFormat.of().withUpperCase().toHexDigits(next));
            } else {
                encoded.append((char) next);
            }
        }
        return encoded.toString();
    }
}
