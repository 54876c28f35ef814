package dev.glasshive.api.rest;

import static io.netty.handler.codec.http.HttpMethod.GET;
import static io.netty.handler.codec.http.HttpMethod.POST;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.Route;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.api.security.Caller;
import dev.glasshive.api.service.IndexEntry;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.request.Refusal;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The routes of the HTTP inference port. */
public final class RestRoutes implements RequestHandler.Factory {
    private static final String MODEL = "/v2/models/{name}[/versions/{version}]";
    private static final String V1_MODEL = "/v1/models/{name}";
    private static final String PREDICT = ":predict";

    /** The protocol answers "no" to a health call with a 4xx status. */
    private static final int NOT_READY = 400;

    private final RouteTable routes =
            new RouteTable("inference is at /v2/models/NAME/infer, and /metrics is on the operations port");
    private final InferenceService service;
    private final AccessPolicy access;
    private final Executor codecs;

    private record V1Models(List<String> models) {}

    private record ServerMetadata(String name, String version, List<String> extensions) {}

    public RestRoutes(InferenceService service, Executor codecs) {
        this.service = service;
        this.access = service.access();
        this.codecs = codecs;
        route(POST, MODEL + "/infer", "infer").on(POST, exchange -> RestInference.begin(service, exchange, null));
        read(GET, MODEL + "/ready", "model_ready", this::modelReady);
        read(GET, MODEL, "model_stats", this::allStatistics).onlyIf(this::asksForAllStatistics);
        read(GET, MODEL, "model_metadata", this::modelMetadata);
        read(GET, MODEL + "/config", "model_config", this::config);
        read(
                GET,
                MODEL + "/stats",
                "model_stats",
                (exchange, body) -> statistics(reader(exchange), AddressHeaders.read(exchange)));
        read(GET, "/v2/health/live", "server_live", (exchange, body) -> live());
        read(GET, "/v2/health/ready", "server_ready", (exchange, body) -> readiness(null, service.notReadyForAnyone()));
        read(GET, "/v2", "server_metadata", (exchange, body) -> serverMetadata());
        read(POST, "/v2/repository/index", "repository_index", this::index);
        change("/v2/repository/models/{name}/load", "repository_load", this::load);
        change("/v2/repository/models/{name}/unload", "repository_unload", this::unload);
        addV1Routes();
    }

    /** They count under the labels of their V2 counterparts, so that the scrape has no further series. */
    private void addV1Routes() {
        route(POST, V1_MODEL, "infer")
                .onlyIf(exchange -> asksFor(exchange, PREDICT))
                .on(POST, exchange -> {
                    String segment = exchange.variable("{name}");
                    return RestInference.begin(
                            service, exchange, segment.substring(0, segment.length() - PREDICT.length()));
                });
        routes.at(V1_MODEL)
                .onlyIf(exchange -> asksFor(exchange, ":explain"))
                .on(
                        POST,
                        exchange -> SmallRequest.answered(
                                exchange, () -> Reply.error(501, "this server has no explainers for predictions")));
        read(GET, V1_MODEL, "model_ready", this::v1ModelReady);
        read(
                GET,
                "/v1/models",
                "repository_index",
                (exchange, body) -> Reply.encode(
                        service.index(reader(exchange), false)
                                .thenApply(all -> new V1Models(all.stream()
                                        .map(IndexEntry::name)
                                        .distinct()
                                        .toList())),
                        codecs));
        read(
                GET,
                "/",
                "server_live",
                (exchange, body) -> completedFuture(
                        Reply.json(200, Json.object(json -> json.writeStringField("status", "alive")))));
        routes.hintUnder("/v1", "the V1 protocol has /v1/models, /v1/models/NAME and /v1/models/NAME:predict");
    }

    private static boolean asksFor(HttpExchange exchange, String verb) {
        return exchange.variable("{name}").endsWith(verb);
    }

    /** V1 answers "no" with 503. */
    private CompletableFuture<Reply> v1ModelReady(HttpExchange exchange, byte[] body) {
        return modelReady(exchange, body)
                .thenApply(reply -> reply.status() == NOT_READY
                        ? new Reply(503, reply.contentType(), reply.body(), reply.headers())
                        : reply);
    }

    @Override
    public RequestHandler open(HttpExchange exchange) {
        return routes.open(exchange);
    }

    /** Adds a route that changes nothing, which the web pages of the listed origins may therefore call. */
    private Route route(HttpMethod method, String pattern, String label) {
        Route route = routes.at(pattern).countAs(label);
        return access.hasCorsOrigins() ? route.interceptWith(new Cors(access, method)) : route;
    }

    private Route read(HttpMethod method, String pattern, String label, SmallRequest.Action action) {
        return route(method, pattern, label).on(method, action);
    }

    /** Adds a route that changes something, and so must pass the access policy. */
    private void change(String pattern, String label, SmallRequest.Action action) {
        routes.at(pattern)
                .countAs(label)
                .on(POST, exchange -> SmallRequest.guarded(exchange, access, () -> new SmallRequest(exchange, action)));
    }

    /** {@code /v2/models/stats} is also the metadata path of a model named "stats", which takes precedence for those who may see it. */
    private boolean asksForAllStatistics(HttpExchange exchange) {
        return exchange.variable("{name}").equals("stats")
                && exchange.variable("{version}").isEmpty()
                && !(service.router().knows("stats") && maySee(exchange, "stats"));
    }

    private boolean maySee(HttpExchange exchange, String model) {
        try {
            return reader(exchange).mayUse(model);
        } catch (Refusal unknown) {
            return false;
        }
    }

    private Caller reader(HttpExchange exchange) {
        return access.readerOf(exchange.header(HttpHeaderNames.AUTHORIZATION));
    }

    private CompletableFuture<Reply> modelReady(HttpExchange exchange, byte[] body) {
        return readiness(
                exchange.variable("{name}"), service.modelNotReady(reader(exchange), AddressHeaders.read(exchange)));
    }

    private CompletableFuture<Reply> modelMetadata(HttpExchange exchange, byte[] body) {
        return Reply.encode(
                service.metadata(reader(exchange), AddressHeaders.read(exchange))
                        .thenApply(MetadataReply::of),
                codecs);
    }

    private CompletableFuture<Reply> config(HttpExchange exchange, byte[] body) {
        return service.config(reader(exchange), AddressHeaders.read(exchange)).thenApply(MessageWriter::reply);
    }

    private CompletableFuture<Reply> allStatistics(HttpExchange exchange, byte[] body) {
        return statistics(reader(exchange), AddressHeaders.read(exchange, "", ""));
    }

    private CompletableFuture<Reply> statistics(Caller caller, ModelAddress address) {
        return service.statistics(caller, address).thenApply(MessageWriter::reply);
    }

    private CompletableFuture<Reply> serverMetadata() {
        ServerMetadata metadata = new ServerMetadata(
                InferenceService.SERVER_NAME, InferenceService.serverVersion(), InferenceService.EXTENSIONS);
        return Reply.encode(completedFuture(metadata), codecs);
    }

    private CompletableFuture<Reply> index(HttpExchange exchange, byte[] body) {
        return Reply.encode(
                service.index(reader(exchange), RepositoryOptions.read(body).ready()), codecs);
    }

    private CompletableFuture<Reply> load(HttpExchange exchange, byte[] body) {
        List<String> parameters = RepositoryOptions.read(body).parameters();
        return Reply.emptyAfter(service.load(exchange.variable("{name}"), parameters));
    }

    private CompletableFuture<Reply> unload(HttpExchange exchange, byte[] body) {
        return Reply.emptyAfter(service.unload(exchange.variable("{name}")));
    }

    // The health replies are written by hand, so that a probe never waits for Jackson's mapper to start.
    private static CompletableFuture<Reply> live() {
        return completedFuture(Reply.json(200, Json.object(json -> json.writeBooleanField("live", true))));
    }

    private static CompletableFuture<Reply> readiness(@Nullable String model, Optional<String> whyNot) {
        return completedFuture(Reply.json(whyNot.isEmpty() ? 200 : NOT_READY, Json.object(json -> {
            if (model != null) {
                json.writeStringField("name", model);
            }
            json.writeBooleanField("ready", whyNot.isEmpty());
            if (whyNot.isPresent()) {
                json.writeStringField("error", whyNot.get());
            }
        })));
    }
}
