package dev.glasshive.api.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The fields of a model's report that are about its recent requests. */
record DiagnosisReport(Diagnosis diagnosis, Duration window, DiagnosisService insight) implements Json.Content {
    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStringField("verdict", Text.lowerCase(diagnosis.verdict()));
        json.writeStringField("summary", diagnosis.summary());
        json.writeArrayFieldStart("causes");
        for (Cause cause : diagnosis.causes()) {
            json.writeStartObject();
            json.writeStringField("cause", Text.lowerCase(cause.kind()));
            json.writeStringField("summary", cause.summary());
            json.writeStringField("evidence", cause.evidence());
            json.writeStringField("advice", cause.advice());
            if (!cause.models().isEmpty()) {
                Json.field(json, "models", Json.array(cause.models()));
            }
            json.writeEndObject();
        }
        json.writeEndArray();
        Json.field(json, "recent", Json.object(this::writeRecent));
    }

    private void writeRecent(JsonGenerator json) throws IOException {
        ModelStats.Review review = diagnosis.review();
        json.writeStringField("since", Values.formatDuration(window));
        Json.field(json, "now", describe(review.now()));
        Json.field(json, "before", describe(review.before()));
        if (diagnosis.slow().isPresent()) {
            WindowStats.Slice slow = diagnosis.slow().get();
            json.writeObjectFieldStart("slow");
            json.writeNumberField("at_least_seconds", slow.atLeast().toNanos() / 1e9);
            json.writeNumberField("requests", slow.requests());
            writeStages(json, slow.stageSeconds()::get);
            json.writeEndObject();
        }
        writeExamples(json, review);
        json.writeArrayFieldStart("points");
        for (ModelStats.Point point : review.points()) {
            json.writeStartObject();
            json.writeStringField("time", insight.timeOf(point.firstSecond()).toString());
            json.writeNumberField("seconds", point.lastSecond() - point.firstSecond() + 1);
            RankingReport.writeQuantiles(json, point.figures());
            writeStages(json, point.figures()::secondsIn);
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeExamples(JsonGenerator json, ModelStats.Review review) throws IOException {
        json.writeArrayFieldStart("slowest_requests");
        for (RequestSamples.Slow request : review.slow()) {
            beginExample(json, request.second(), request.id());
            json.writeNumberField("seconds", (float) request.seconds());
            writeStages(json, request.stageSeconds()::get);
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeArrayFieldStart("failed_requests");
        for (RequestSamples.Failed request : review.failed()) {
            beginExample(json, request.second(), request.id());
            json.writeStringField("outcome", Text.lowerCase(request.outcome()));
            json.writeStringField("error", request.error());
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void beginExample(JsonGenerator json, int second, String id) throws IOException {
        json.writeStartObject();
        json.writeStringField(
                "time", insight.timeOf(second).truncatedTo(ChronoUnit.SECONDS).toString());
        json.writeStringField("id", id.isEmpty() ? null : Text.printable(id));
    }

    private static Json.Content describe(WindowStats figures) {
        return Json.object(json -> {
            RankingReport.writeQuantiles(json, figures);
            json.writeObjectFieldStart("outcomes");
            for (Outcome outcome : Outcome.values()) {
                if (figures.requests(outcome) > 0) {
                    json.writeNumberField(Text.lowerCase(outcome), figures.requests(outcome));
                }
            }
            json.writeEndObject();
            writeStages(json, figures::secondsIn);
            json.writeNumberField("cold_loads", figures.count(ModelOccurrence.LOAD));
            json.writeNumberField("evictions", figures.count(ModelOccurrence.EVICTION));
        });
    }

    private static void writeStages(JsonGenerator json, Function<Stage, @Nullable Double> seconds) throws IOException {
        json.writeObjectFieldStart("stage_seconds");
        for (Stage stage : Stage.values()) {
            json.writeNumberField(
                    Text.lowerCase(stage),
                    Objects.requireNonNullElse(seconds.apply(stage), 0.0).floatValue());
        }
        json.writeEndObject();
    }
}
