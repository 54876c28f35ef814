package dev.glasshive.api.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.core.tenant.Framework;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** The metrics of the server's RPC agent and of the frameworks, as one flat JSON object in the style of Mesos. */
record FlatSnapshot(List<Framework> frameworks, Map<String, ? extends Number> agent) implements Json.Content {
    /** Mesos's tools expect these to be percent-encoded, as well as control characters, spaces and non-ASCII bytes. */
    private static final String ENCODED = "$&+,/:;=?@\"<>#%{}\\^~[]|`";

    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStartObject();
        for (Map.Entry<String, ? extends Number> metric : agent.entrySet()) {
            json.writeObjectField(metric.getKey(), metric.getValue());
        }
        for (Framework framework : frameworks) {
            String prefix = "master/frameworks/" + encode(framework.name()) + "/" + framework.id() + "/";
            json.writeNumberField(prefix + "subscribed", framework.isSubscribed() ? 1 : 0);
            write(json, prefix + "calls", framework.meters().calls());
            write(json, prefix + "events", framework.meters().events());
        }
        json.writeEndObject();
    }

    /** Sums the total from the same reading as its parts, so that they always agree. */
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
