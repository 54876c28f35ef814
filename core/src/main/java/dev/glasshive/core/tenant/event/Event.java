package dev.glasshive.core.tenant.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One event. It holds its body as a record until a stream first sends it, and as JSON from then on, so a server whose
 * events nobody reads never encodes one. No other lock is taken while an event's lock is held.
 */
public final class Event {
    /** The size of the objects around the body, and of the type and time that are written with it. */
    private static final int OVERHEAD_BYTES = 200;

    final EventType type;
    /** The names of the models and vmodels that the event is about. */
    final List<String> subjects;
    /** The bytes that a log counts for this event. Encoding the event does not change the figure. */
    final int weight;

    private final long epochMillis;

    @GuardedBy("this")
    private @Nullable Record body;

    @GuardedBy("this")
    private byte @Nullable [] json;

    /** A body, followed by the name of the framework that owns its subject. */
    record OwnedBody(@JsonUnwrapped Record body, String framework) {}

    private record Gap(String reason, String after) {}

    Event(EventType type, List<String> subjects, long epochMillis, Record body) {
        this.type = type;
        this.subjects = subjects;
        this.epochMillis = epochMillis;
        this.body = body;
        this.weight = OVERHEAD_BYTES + JsonSize.estimate(body);
    }

    /**
     * Starts Jackson's mapper, which takes a few hundred milliseconds the first time. Whoever opens a stream calls this
     * first, and not on an event loop, because the stream encodes its events on one.
     */
    public static void startMapper() {
        Json.bytes(Json.of(new OwnedBody(new Gap("", ""), "")));
    }

    /** Reports that events were lost. No event is missing from the cursor {@code after} on. */
    static Event gap(String reason, String after, long epochMillis) {
        return new Event(EventType.GAP, List.of(), epochMillis, new Gap(reason, after));
    }

    /** Writes the event as one line. {@code sequence} is empty for an event that cannot be replayed. */
    void writeTo(ByteArrayOutputStream out, String sequence) {
        byte[] encoded = encode();
        out.write(encoded, 0, encoded.length - 1);
        out.writeBytes((sequence.isEmpty() ? "}\n" : ",\"sequence\":\"" + sequence + "\"}\n").getBytes(UTF_8));
    }

    synchronized byte[] encode() {
        if (json == null) {
            Json.Content content = Json.of(requireNonNull(body));
            json = Json.bytes(Json.object(out -> {
                out.writeStringField("type", type.name());
                out.writeStringField("time", Instant.ofEpochMilli(epochMillis).toString());
                Json.field(out, Text.lowerCase(type), content);
            }));
            body = null;
        }
        return json;
    }
}
