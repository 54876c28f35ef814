package dev.glasshive.api.admin;

import static io.netty.handler.codec.http.HttpMethod.DELETE;
import static io.netty.handler.codec.http.HttpMethod.GET;
import static io.netty.handler.codec.http.HttpMethod.POST;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.CallType;
import dev.glasshive.core.tenant.FrameworkCall;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The routes {@code /api/v1/frameworks} and {@code /api/v1/events}. */
record FrameworkRoutes(Frameworks frameworks, EventBus events, Reports reports, Executor background) {
    private static final String STREAM_ID = "Glasshive-Stream-Id";
    private static final String JSON_LINES = "application/x-ndjson";

    void addTo(RouteTable routes) {
        routes.at("/api/v1/events").on(GET, this::streamEvents);
        routes.at("/api/v1/frameworks")
                .on(GET, (exchange, body) -> reports.frameworkList())
                .on(POST, this::call);
        routes.at("/api/v1/frameworks/{id}")
                .on(DELETE, (exchange, body) -> Reply.emptyAfter(frameworks.remove(exchange.variable("{id}"))));
        routes.hintUnder("/api/v1/frameworks", "calls go to /api/v1/frameworks");
    }

    private CompletableFuture<Reply> streamEvents(HttpExchange exchange, byte[] body) {
        Map<String, String> query = exchange.query(List.of("model", "follow", "after"));
        String follow = query.getOrDefault("follow", "false");
        if (!follow.matches("true|false")) {
            throw Refusal.invalid("follow: expected true or false, found " + Text.quote(follow));
        }
        Runnable stream = () -> events.stream(
                query.getOrDefault("model", ""),
                Optional.ofNullable(query.get("after")),
                follow.equals("true"),
                () -> exchange.stream(JSON_LINES));
        return CompletableFuture.runAsync(stream, background).thenApply(begun -> Reply.STREAMED);
    }

    private CompletableFuture<Reply> call(HttpExchange exchange, byte[] body) {
        FrameworkCall call = FrameworkCall.read(body);
        if (call.type() != CallType.SUBSCRIBE) {
            return frameworks.call(call, body, exchange.header(STREAM_ID)).thenApply(json -> Reply.json(202, json));
        }
        return frameworks
                .subscribe(call, streamId -> {
                    exchange.addReplyHeader(STREAM_ID, streamId);
                    return exchange.stream(JSON_LINES);
                })
                .thenApply(begun -> Reply.STREAMED);
    }
}
