package dev.glasshive.api.admin;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.CallType;
import dev.glasshive.core.tenant.FrameworkCall;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import io.netty.handler.codec.http.HttpMethod;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Answers {@code /api/v1/frameworks} and {@code /api/v1/events}. */
final class FrameworkRoutes {
    private static final String STREAM_ID = "Glasshive-Stream-Id";
    private static final String LINES = "application/x-ndjson";
    private static final List<String> EVENT_PARAMETERS = List.of("model", "follow", "after");

    private final Frameworks frameworks;
    private final EventBus events;
    private final Reports reports;

    FrameworkRoutes(Frameworks frameworks, EventBus events, Reports reports) {
        this.frameworks = frameworks;
        this.events = events;
        this.reports = reports;
    }

    /** {@code path} is what follows the common start. */
    RequestHandler frameworks(HttpExchange exchange, List<String> path) {
        if (path.size() > 1) {
            return SmallRequest.noRoute(exchange, "calls go to /api/v1/frameworks");
        }
        if (path.size() == 1) {
            return exchange.is(HttpMethod.DELETE)
                    ? new SmallRequest(
                            exchange,
                            body -> frameworks
                                    .remove(path.get(0))
                                    .thenApply(done -> Reply.json(200, Json.object(json -> {}))))
                    : SmallRequest.wrongMethod(exchange, HttpMethod.DELETE);
        }
        if (exchange.is(HttpMethod.GET)) {
            return new SmallRequest(exchange, body -> reports.frameworks());
        }
        return exchange.is(HttpMethod.POST)
                ? SmallRequest.answering(exchange, body -> call(exchange, body))
                : SmallRequest.wrongMethod(exchange, HttpMethod.GET, HttpMethod.POST);
    }

    RequestHandler events(HttpExchange exchange) {
        if (!exchange.is(HttpMethod.GET)) {
            return SmallRequest.wrongMethod(exchange, HttpMethod.GET);
        }
        return SmallRequest.answering(exchange, body -> {
            Map<String, String> query = exchange.query(EVENT_PARAMETERS);
            String follow = query.getOrDefault("follow", "false");
            if (!follow.matches("true|false")) {
                throw Refusal.invalid("follow: expected true or false, found " + Text.quote(follow));
            }
            events.stream(
                    query.getOrDefault("model", ""),
                    Optional.ofNullable(query.get("after")),
                    follow.equals("true"),
                    () -> exchange.stream(LINES));
            return CompletableFuture.completedFuture(true);
        });
    }

    private CompletableFuture<?> call(HttpExchange exchange, byte[] body) {
        FrameworkCall call = FrameworkCall.read(body);
        if (call.type() != CallType.SUBSCRIBE) {
            return frameworks
                    .call(call, body, exchange.header(STREAM_ID))
                    .thenAccept(reply -> exchange.respond(Reply.json(202, reply)));
        }
        return frameworks.subscribe(call, streamId -> {
            exchange.addReplyHeader(STREAM_ID, streamId);
            return exchange.stream(LINES);
        });
    }
}
