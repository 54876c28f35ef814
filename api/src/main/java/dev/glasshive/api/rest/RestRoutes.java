package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.api.service.IndexEntry;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.common.Json;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.TensorSpec;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Answers the HTTP inference port. */
public final class RestRoutes implements Function<HttpExchange, RequestHandler> {
    /** The protocol answers "no" to a health call with a 4xx status. */
    private static final int NOT_READY = 400;

    private final InferenceService service;
    private final AccessPolicy guard;

    public RestRoutes(InferenceService service, AccessPolicy guard) {
        this.guard = guard;
        this.service = service;
    }

    @Override
    public RequestHandler apply(HttpExchange exchange) {
        RestRoute.Match found = RestRoute.match(exchange.path());
        if (found == null) {
            return SmallRequest.noRoute(
                    exchange, "inference is at /v2/models/NAME/infer, and /metrics is on the operations port");
        }
        RestRoute.Match match = orAllStatistics(found);
        RestRoute route = match.route();
        exchange.countAs(route.label);
        RequestHandler preflight =
                guard.hasCorsOrigins() && !route.changesSomething() ? Cors.apply(guard, exchange, route.method) : null;
        if (preflight != null) {
            return preflight;
        }
        if (!exchange.is(route.method)) {
            return SmallRequest.wrongMethod(exchange, route.method);
        }
        return route.changesSomething()
                ? SmallRequest.guarded(exchange, guard, () -> handle(exchange, match))
                : handle(exchange, match);
    }

    /** {@code /v2/models/stats} is also the path of a model of that name, which goes first. */
    private RestRoute.Match orAllStatistics(RestRoute.Match match) {
        boolean all = match.route() == RestRoute.MODEL_METADATA
                && match.name().equals("stats")
                && match.version().isEmpty()
                && !service.router().knows(match.name());
        return all ? new RestRoute.Match(RestRoute.MODEL_STATS, "", "") : match;
    }

    private RequestHandler handle(HttpExchange exchange, RestRoute.Match match) {
        String name = match.name();
        return switch (match.route()) {
            case INFER -> RestInference.begin(service, exchange, match);
            case SERVER_LIVE -> SmallRequest.answered(exchange, () -> ok(json -> json.writeBooleanField("live", true)));
            case SERVER_READY -> SmallRequest.answered(exchange, () -> readiness(service.notReady(), json -> {}));
            case MODEL_READY ->
                SmallRequest.answered(
                        exchange,
                        () -> readiness(
                                service.modelNotReady(AddressHeaders.read(exchange, match)),
                                json -> json.writeStringField("name", name)));
            case SERVER_METADATA -> SmallRequest.answered(exchange, RestRoutes::serverMetadata);
            case MODEL_METADATA ->
                new SmallRequest(
                        exchange,
                        body -> service.metadata(AddressHeaders.read(exchange, match))
                                .thenApply(RestRoutes::modelMetadata));
            case MODEL_CONFIG ->
                new SmallRequest(
                        exchange,
                        body -> service.config(AddressHeaders.read(exchange, match))
                                .thenApply(config -> Reply.json(200, new MessageWriter(config))));
            case MODEL_STATS ->
                new SmallRequest(
                        exchange,
                        body -> service.statistics(AddressHeaders.read(exchange, match))
                                .thenApply(statistics -> Reply.json(200, new MessageWriter(statistics))));
            case REPOSITORY_INDEX ->
                new SmallRequest(
                        exchange,
                        body -> service.index(RepositoryOptions.read(body).ready())
                                .thenApply(RestRoutes::index));
            case REPOSITORY_LOAD ->
                new SmallRequest(
                        exchange,
                        body -> service.load(name, RepositoryOptions.read(body).parameters())
                                .thenApply(done -> ok(json -> {})));
            case REPOSITORY_UNLOAD ->
                new SmallRequest(exchange, body -> service.unload(name).thenApply(done -> ok(json -> {})));
        };
    }

    private static Reply ok(Json.Content fields) {
        return Reply.json(200, Json.object(fields));
    }

    private static Reply readiness(Optional<String> whyNot, Json.Content fields) {
        return Reply.json(whyNot.isEmpty() ? 200 : NOT_READY, Json.object(json -> {
            fields.writeTo(json);
            json.writeBooleanField("ready", whyNot.isEmpty());
            if (whyNot.isPresent()) {
                json.writeStringField("error", whyNot.get());
            }
        }));
    }

    private static Reply serverMetadata() {
        return ok(json -> {
            json.writeStringField("name", InferenceService.SERVER_NAME);
            json.writeStringField("version", InferenceService.serverVersion());
            Json.field(json, "extensions", Json.array(InferenceService.EXTENSIONS));
        });
    }

    private static Reply modelMetadata(ModelMetadata model) {
        return ok(json -> {
            json.writeStringField("name", model.name());
            Json.field(json, "versions", Json.array(model.versions()));
            json.writeStringField("platform", model.platform());
            writeSpecs(json, "inputs", model.inputs(false));
            if (!model.inputs(true).isEmpty()) {
                writeSpecs(json, "optional_inputs", model.inputs(true));
            }
            writeSpecs(json, "outputs", model.signature().outputs());
            Json.field(json, "properties", Json.object(inner -> inner.writeStringField("type", model.type())));
        });
    }

    private static void writeSpecs(JsonGenerator json, String field, List<TensorSpec> specs) throws IOException {
        json.writeArrayFieldStart(field);
        for (TensorSpec spec : specs) {
            json.writeStartObject();
            json.writeStringField("name", spec.name());
            json.writeStringField("datatype", spec.type().name());
            Json.field(json, "shape", Json.array(ModelMetadata.shapeOf(spec)));
            if (!spec.classLabels().isEmpty()) {
                json.writeObjectFieldStart("parameters");
                json.writeStringField(ModelMetadata.CLASS_LABELS, Contract.classLabelsOf(spec));
                json.writeEndObject();
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private static Reply index(List<IndexEntry> entries) {
        return Reply.json(200, json -> {
            json.writeStartArray();
            for (IndexEntry entry : entries) {
                json.writeStartObject();
                json.writeStringField("name", entry.name());
                json.writeStringField("version", entry.version());
                json.writeStringField("state", entry.state());
                json.writeStringField("reason", entry.reason());
                json.writeEndObject();
            }
            json.writeEndArray();
        });
    }
}
