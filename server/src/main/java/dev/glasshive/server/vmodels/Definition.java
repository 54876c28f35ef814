package dev.glasshive.server.vmodels;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.server.catalog.Claims.Reference;
import dev.glasshive.server.request.JsonCursor;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Json;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A vmodel as it is stored. Each change gives another.
 *
 * @param previous what was active before the last switch
 * @param canaryPercent the target's share once it has loaded; at {@link #ALL} it then becomes the active model
 */
public record Definition(Reference active, Reference target, Optional<Reference> previous, int canaryPercent) {
    public static final int ALL = 100;

    static Definition of(Reference first) {
        return new Definition(first, first, Optional.empty(), ALL);
    }

    boolean isSettled() {
        return active.equals(target);
    }

    Definition aimedAt(Reference next, int percent) {
        return new Definition(active, next, previous, next.equals(active) ? ALL : percent);
    }

    Definition switched() {
        return isSettled() ? this : new Definition(target, target, Optional.of(active), ALL);
    }

    /** Gives up a transition, or else goes back to what was active before the last one. Empty if there is neither. */
    Optional<Definition> rolledBack() {
        return (isSettled() ? previous : Optional.of(active)).map(back -> aimedAt(back, ALL));
    }

    /** Whether the request with this number goes to the target. Any hundred in a row hold exactly its share, evenly spread. */
    boolean sendsToTarget(long request) {
        return request % ALL * canaryPercent % ALL < canaryPercent;
    }

    String encode() {
        return new String(
                Json.bytes(Json.object(json -> {
                    write(json, "active", active);
                    write(json, "target", target);
                    if (previous.isPresent()) {
                        write(json, "previous", previous.get());
                    }
                    json.writeNumberField("canary_percent", canaryPercent);
                })),
                UTF_8);
    }

    /** @throws Refusal if the text is not one */
    static Definition decode(String text) {
        Map<String, Reference> references = new HashMap<>();
        long[] percent = {-1};
        byte[] bytes = text.getBytes(UTF_8);
        JsonCursor.readBody(bytes, bytes.length, json -> {
            for (String field = json.nextField(); field != null; field = json.nextField()) {
                if (field.equals("canary_percent")) {
                    percent[0] = json.wholeNumber(field);
                } else {
                    references.put(field, readReference(json, field));
                }
            }
        });
        Reference active = references.get("active");
        Reference target = references.get("target");
        if (active == null || target == null || percent[0] < 0 || percent[0] > ALL) {
            throw Refusal.invalid("a part is missing");
        }
        return new Definition(active, target, Optional.ofNullable(references.get("previous")), (int) percent[0]);
    }

    private static void write(JsonGenerator json, String field, Reference reference) throws IOException {
        json.writeObjectFieldStart(field);
        json.writeStringField("model", reference.model());
        if (reference.version().isPresent()) {
            json.writeNumberField("version", reference.version().getAsLong());
        }
        json.writeEndObject();
    }

    private static Reference readReference(JsonCursor json, String subject) throws IOException {
        json.expect(JsonToken.START_OBJECT, subject, "an object");
        String model = "";
        OptionalLong version = OptionalLong.empty();
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            if (field.equals("version")) {
                version = OptionalLong.of(json.wholeNumber(field));
            } else {
                model = json.text(field);
            }
        }
        return new Reference(model, version);
    }
}
