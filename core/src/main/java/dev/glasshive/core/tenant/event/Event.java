package dev.glasshive.core.tenant.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.util.List;

/** One event, encoded once however many streams carry it. */
public final class Event {
    /** The objects around the bytes. */
    private static final int OVERHEAD_BYTES = 128;

    final EventType type;
    /** The models and vmodels that it is about. */
    final List<String> subjects;

    private final byte[] json;

    /** {@code fields} writes those of its body. */
    Event(EventType type, List<String> subjects, long epochMillis, Json.Content fields) {
        this.type = type;
        this.subjects = subjects;
        this.json = Json.bytes(Json.object(outer -> {
            outer.writeStringField("type", type.name());
            outer.writeStringField("time", Instant.ofEpochMilli(epochMillis).toString());
            Json.field(outer, Text.lowerCase(type), Json.object(fields));
        }));
    }

    /** {@code after} is the cursor from which nothing is missing. */
    static Event gap(String reason, String after, long epochMillis) {
        return new Event(EventType.GAP, List.of(), epochMillis, json -> {
            json.writeStringField("reason", reason);
            json.writeStringField("after", after);
        });
    }

    int weight() {
        return OVERHEAD_BYTES + json.length;
    }

    /** As one line. {@code sequence} is empty for an event that cannot be replayed. */
    void writeTo(ByteArrayOutputStream out, String sequence) {
        out.write(json, 0, json.length - 1);
        out.writeBytes((sequence.isEmpty() ? "}\n" : ",\"sequence\":\"" + sequence + "\"}\n").getBytes(UTF_8));
    }
}
