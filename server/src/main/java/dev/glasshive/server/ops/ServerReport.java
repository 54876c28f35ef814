package dev.glasshive.server.ops;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.catalog.RepositoryWatch;
import dev.glasshive.server.insight.Insight;
import dev.glasshive.server.placement.Placement;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.service.InferenceService;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.timing.ServerTrend;
import dev.glasshive.server.workers.WorkerStatus;
import dev.glasshive.server.workers.Workers;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** The server as a whole. What a worker measures of itself is as of its last pulse. */
public record ServerReport(
        Workers workers,
        Placement placement,
        RepositoryWatch repository,
        Catalog catalog,
        InferenceService service,
        Insight insight) {
    private static final int MAX_NAMES = 100;

    void writeAll(JsonGenerator json) throws IOException {
        Optional<String> notReady = service.notReady();
        json.writeStringField("version", InferenceService.serverVersion());
        json.writeBooleanField("ready", notReady.isEmpty());
        if (notReady.isPresent()) {
            json.writeStringField("reason", notReady.get());
        }
        json.writeNumberField("requests_outstanding", service.calls().outstanding());
        json.writeNumberField("buffered_bytes", service.calls().budget().used());
        json.writeObjectFieldStart("scheduler");
        for (Map.Entry<String, Long> figure : placement.figures().entrySet()) {
            json.writeNumberField(figure.getKey(), figure.getValue());
        }
        json.writeEndObject();
        json.writeNumberField("models", catalog.modelCount());
        json.writeNumberField("memory_used_bytes", placement.usedBytes());
        json.writeNumberField("memory_capacity_bytes", placement.capacityBytes());
        String fault = repository.fault();
        if (!fault.isEmpty()) {
            json.writeStringField("repository_error", fault);
        }
        writeWorkers(json);
    }

    void writeTrend(JsonGenerator json, Duration window) throws IOException {
        json.writeNumberField("step_seconds", ServerTrend.STEP.toSeconds());
        json.writeArrayFieldStart("points");
        for (ServerTrend.Point point : insight.trend(window)) {
            json.writeStartObject();
            json.writeStringField("time", point.time().toString());
            RankingReport.writeQuantiles(
                    json, point.requests(), point.errors(), point.p50Seconds(), point.p99Seconds());
            json.writeNumberField("memory_used_bytes", point.memoryBytes());
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    void writeWorkers(JsonGenerator json) throws IOException {
        json.writeArrayFieldStart("workers");
        for (WorkerStatus worker : workers.statuses()) {
            write(json, worker);
        }
        json.writeEndArray();
    }

    private static void write(JsonGenerator json, WorkerStatus worker) throws IOException {
        WorkerStatus.Vitals vitals = worker.vitals();
        json.writeStartObject();
        json.writeNumberField("id", worker.id());
        json.writeObjectField("pid", worker.pid().isPresent() ? worker.pid().getAsLong() : null);
        json.writeStringField("state", Text.lowerCase(worker.state()));
        json.writeNumberField("models", worker.models().size());
        Json.field(
                json,
                "model_names",
                Json.array(worker.models().stream()
                        .map(ModelSource::name)
                        .distinct()
                        .limit(MAX_NAMES)
                        .toList()));
        json.writeNumberField("queue_depth", worker.queued());
        json.writeNumberField("local_queue_depth", vitals.localQueue());
        json.writeNumberField("rss_bytes", vitals.rssBytes());
        json.writeNumberField("cpu_seconds", vitals.cpuSeconds());
        json.writeNumberField("gc_pause_seconds", vitals.gcPauseSeconds());
        json.writeNumberField("restarts", worker.restarts());
        if (!worker.lastExit().isEmpty()) {
            json.writeStringField("last_exit", worker.lastExit());
        }
        json.writeObjectFieldStart("agent");
        for (Map.Entry<String, Double> figure : vitals.agent().entrySet()) {
            double value = figure.getValue();
            json.writeObjectField(figure.getKey(), value == Math.rint(value) ? (Object) (long) value : (Object) value);
        }
        json.writeEndObject();
        json.writeEndObject();
    }
}
