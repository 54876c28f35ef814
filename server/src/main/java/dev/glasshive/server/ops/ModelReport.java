package dev.glasshive.server.ops;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.inference.Outcome;
import dev.glasshive.server.batching.MergePolicy;
import dev.glasshive.server.catalog.ModelEntry;
import dev.glasshive.server.catalog.ModelStatus;
import dev.glasshive.server.catalog.ModelVersion;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.timing.ModelTally;
import dev.glasshive.server.timing.Stage;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;

/** One model's state and figures. The figures cover every version that it has had; the state is the highest's. */
record ModelReport(ModelEntry model, DiagnosisReport diagnosis) implements Json.Content {
    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        List<ModelVersion> versions = model.versions();
        ModelVersion latest = versions.get(versions.size() - 1);
        json.writeStartObject();
        json.writeStringField("name", latest.source().name());
        writeState(json, latest);
        if (!model.updateError().isEmpty()) {
            json.writeStringField("update_error", model.updateError());
        }
        if (!model.framework().isEmpty()) {
            json.writeStringField("framework", model.framework());
        }
        ModelTally tally = model.tally();
        json.writeObjectFieldStart("requests");
        for (Outcome outcome : EnumSet.complementOf(EnumSet.of(Outcome.NOT_FOUND))) {
            json.writeNumberField(Text.lowerCase(outcome), tally.requests(outcome));
        }
        json.writeEndObject();
        writeStages(json, tally);
        diagnosis.writeTo(json);
        json.writeArrayFieldStart("versions");
        for (ModelVersion version : versions) {
            json.writeStartObject();
            json.writeStringField("version", version.source().versionName());
            writeState(json, version);
            json.writeEndObject();
        }
        json.writeEndArray();
        PlacementReport.writeHistory(json, model.history());
        json.writeEndObject();
    }

    private static void writeStages(JsonGenerator json, ModelTally tally) throws IOException {
        String slowest = null;
        double longest = 0;
        json.writeObjectFieldStart("stage_seconds");
        for (Stage stage : Stage.values()) {
            double seconds = tally.secondsIn(stage);
            json.writeNumberField(Text.lowerCase(stage), seconds);
            if (seconds > longest) {
                longest = seconds;
                slowest = Text.lowerCase(stage);
            }
        }
        json.writeEndObject();
        json.writeStringField("slowest_stage", slowest);
    }

    private static void writeState(JsonGenerator json, ModelVersion version) throws IOException {
        ModelStatus status = version.status();
        json.writeStringField("state", Text.lowerCase(status.state()));
        if (!status.reason().isEmpty()) {
            json.writeStringField("reason", status.reason());
        }
        List<String> ignored = version.source().settings().ignored();
        if (!ignored.isEmpty()) {
            Json.field(json, "ignored_settings", Json.array(ignored));
        }
        json.writeBooleanField("named", version.meters().attribution().scope().isNamed());
        Json.field(json, "workers", Json.array(List.copyOf(version.holders())));
        json.writeNumberField("memory_bytes", version.meters().memoryBytes());
        PlacementReport.writePlacement(json, version);
        MergePolicy policy = version.mergePolicy().orElse(null);
        if (policy != null) {
            json.writeObjectFieldStart("batching");
            json.writeStringField("state", Text.lowerCase(policy.state()));
            if (policy.reasonOff() != null) {
                json.writeStringField("reason", policy.reasonOff());
            }
            json.writeEndObject();
        }
    }
}
