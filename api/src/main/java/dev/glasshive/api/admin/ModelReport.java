package dev.glasshive.api.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.cluster.wire.Testimony;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.history.Stage;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;

/** The fields of one model's report. The figures cover every version that it has had; the state is the highest's. */
record ModelReport(ModelEntry model, ClusterModelStats file, DiagnosisReport diagnosis) implements Json.Content {
    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        List<ModelVersion> versions = model.versions();
        ModelVersion latest = versions.get(versions.size() - 1);
        json.writeStringField("name", latest.source().name());
        writeState(json, latest);
        Json.unlessEmpty(json, "update_error", model.updateError());
        Json.unlessEmpty(json, "framework", model.framework());

        json.writeObjectFieldStart("requests");
        for (Outcome outcome : EnumSet.complementOf(EnumSet.of(Outcome.NOT_FOUND))) {
            json.writeNumberField(Text.lowerCase(outcome), file.requests(outcome));
        }
        json.writeEndObject();
        writeStages(json);
        diagnosis.writeTo(json);
        json.writeArrayFieldStart("versions");
        for (ModelVersion version : versions) {
            json.writeStartObject();
            json.writeStringField("version", version.source().versionName());
            writeState(json, version);
            json.writeEndObject();
        }
        json.writeEndArray();
        PlacementReport.writeHistory(json, file.history());
    }

    private void writeStages(JsonGenerator json) throws IOException {
        String slowest = null;
        double longest = 0;
        json.writeObjectFieldStart("stage_seconds");
        for (Stage stage : Stage.values()) {
            double seconds = file.secondsIn(stage);
            json.writeNumberField(Text.lowerCase(stage), seconds);
            if (seconds > longest) {
                longest = seconds;
                slowest = Text.lowerCase(stage);
            }
        }
        json.writeEndObject();
        json.writeStringField("slowest_stage", slowest);
    }

    private void writeState(JsonGenerator json, ModelVersion version) throws IOException {
        ModelStatus status = version.status();
        json.writeStringField("state", Text.lowerCase(status.state()));
        Json.unlessEmpty(json, "reason", status.reason());
        List<String> ignored = version.source().settings().ignored();
        if (!ignored.isEmpty()) {
            Json.field(json, "ignored_settings", Json.array(ignored));
        }
        json.writeBooleanField("named", version.meters().attribution().scope().isNamed());
        Map<String, Testimony.Held> copies = file.copiesOf(version.source().versionName());
        Testimony.Held first = copies.values().stream().findFirst().orElse(Testimony.Held.getDefaultInstance());
        Json.field(json, "workers", Json.array(first.getWorkersList()));
        json.writeNumberField(
                "memory_bytes",
                copies.isEmpty()
                        ? version.meters().memoryBytes()
                        : copies.values().stream()
                                .mapToLong(Testimony.Held::getMemoryBytes)
                                .sum());
        if (!copies.isEmpty() && !copies.containsKey("")) {
            Json.field(
                    json, "nodes", Json.array(copies.keySet().stream().sorted().toList()));
        }
        PlacementReport.writePlacement(json, version);
        if (!copies.isEmpty()) {
            json.writeObjectFieldStart("batching");
            json.writeStringField("state", first.getBatching());
            Json.unlessEmpty(json, "reason", first.getBatchingOff());
            json.writeEndObject();
        }
    }
}
