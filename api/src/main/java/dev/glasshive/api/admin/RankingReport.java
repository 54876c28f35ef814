package dev.glasshive.api.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.diagnosis.ModelRanking;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.WindowStats;
import java.io.IOException;
import java.util.Map;

/** The fields of a page of models. A quantile is null if there is no request, and always has their number beside it. */
record RankingReport(ModelRanking.Query query, ModelRanking ranking) implements Json.Content {
    private static final int USUAL_LIMIT = 20;
    private static final int MAX_LIMIT = 10_000;
    private static final int MAX_OFFSET = 1_000_000;

    static ModelRanking.Query readQuery(HttpExchange exchange) {
        Parameters parameters = new Parameters(exchange, "by", "since", "limit", "offset", "search", "state");
        return new ModelRanking.Query(
                parameters.choice("by", ModelRanking.Order.values()).orElse(ModelRanking.Order.P99),
                parameters.since(),
                parameters.get("search", text -> text).orElse(""),
                parameters.choice("state", ModelState.values()),
                parameters
                        .get("offset", text -> Values.integer(text, 0, MAX_OFFSET))
                        .orElse(0),
                parameters
                        .get("limit", text -> Values.integer(text, 1, MAX_LIMIT))
                        .orElse(USUAL_LIMIT));
    }

    static void writeQuantiles(JsonGenerator json, WindowStats figures) throws IOException {
        long requests = figures.requests();
        json.writeNumberField("requests", requests);
        json.writeNumberField("errors", figures.errors());
        json.writeObjectField("p50_seconds", requests == 0 ? null : (float) figures.quantileSeconds(0.5));
        json.writeObjectField("p99_seconds", requests == 0 ? null : (float) figures.quantileSeconds(0.99));
    }

    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStringField("by", Text.lowerCase(query.order()));
        json.writeStringField("since", Values.formatDuration(query.window()));
        json.writeNumberField("matching", ranking.matching());
        json.writeObjectFieldStart("states");
        for (Map.Entry<ModelState, Integer> state : ranking.states().entrySet()) {
            json.writeNumberField(Text.lowerCase(state.getKey()), state.getValue());
        }
        json.writeEndObject();
        json.writeArrayFieldStart("models");
        for (ModelRanking.Row row : ranking.rows()) {
            write(json, row);
        }
        json.writeEndArray();
    }

    private static void write(JsonGenerator json, ModelRanking.Row row) throws IOException {
        ModelEntry model = row.model();
        ModelStatus status = model.highest().status();
        json.writeStartObject();
        json.writeStringField("name", model.name());
        json.writeStringField("state", Text.lowerCase(status.state()));
        Json.unlessEmpty(json, "reason", status.reason());
        Json.unlessEmpty(json, "framework", model.framework());
        writeQuantiles(json, row.figures());
        json.writeNumberField("queue_seconds", (float) row.queueSeconds());
        json.writeNumberField("queue_depth", row.queueDepth());
        json.writeNumberField("cold_loads", row.figures().count(ModelOccurrence.LOAD));
        json.writeNumberField("compute_seconds", (float) row.figures().slotSeconds());
        json.writeNumberField("memory_bytes", row.memoryBytes());
        json.writeEndObject();
    }
}
