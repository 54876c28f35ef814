package dev.glasshive.api.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.scheduler.Reason;
import dev.glasshive.scheduler.Ticket;
import java.io.IOException;
import java.time.Instant;
import java.util.List;

/** The parts of a model's report that tell where its copies have been, and why one is not placed. */
final class PlacementReport {
    private PlacementReport() {}

    /** Each copy that waits, or was last refused, with what every plugin said against it. */
    static void writePlacement(JsonGenerator json, ModelVersion version) throws IOException {
        json.writeArrayFieldStart("placement");
        for (Ticket ticket : version.unplacedCopies()) {
            json.writeStartObject();
            json.writeStringField("need", Text.lowerCase(ticket.need()));
            json.writeNumberField("bytes", ticket.bytes());
            json.writeStringField(
                    "queue", ticket.part().map(Text::lowerCase).orElse(ticket.isRefused() ? "refused" : "binding"));
            json.writeArrayFieldStart("reasons");
            for (Reason reason : ticket.reasons()) {
                json.writeStartObject();
                json.writeStringField("plugin", reason.plugin());
                Json.unlessEmpty(json, "host", reason.host());
                json.writeStringField("status", Text.lowerCase(reason.status().code()));
                json.writeStringField("reason", reason.status().reason());
                json.writeEndObject();
            }
            json.writeEndArray();
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    static void writeHistory(JsonGenerator json, List<ClusterModelStats.Entry> history) throws IOException {
        json.writeArrayFieldStart("history");
        for (ClusterModelStats.Entry entry : history) {
            PlacementHistory.Event event = entry.event();
            json.writeStartObject();
            json.writeStringField(
                    "time", Instant.ofEpochMilli(event.epochMillis()).toString());
            json.writeStringField("event", Text.lowerCase(event.kind()));
            json.writeStringField("version", Long.toString(event.version()));
            Json.unlessEmpty(json, "node", entry.node());
            if (event.worker() >= 0) {
                json.writeNumberField("worker", event.worker());
            }
            json.writeStringField("reason", event.reason());
            Json.unlessEmpty(json, "for_model", event.forModel());
            json.writeEndObject();
        }
        json.writeEndArray();
    }
}
