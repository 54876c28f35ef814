package dev.glasshive.api.admin;

import static io.netty.handler.codec.http.HttpMethod.GET;
import static io.netty.handler.codec.http.HttpMethod.POST;

import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.core.model.rollout.RolloutView;
import dev.glasshive.core.model.rollout.Rollouts;
import dev.glasshive.core.request.JsonFields;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** The routes under {@code /api/v1/rollouts}. */
record RolloutRoutes(Rollouts rollouts, Executor background) {
    private record Listing(List<RolloutView> rollouts) {}

    void addTo(RouteTable routes) {
        routes.at("/api/v1/rollouts")
                .on(GET, (exchange, body) -> Reply.encode(rollouts.list().thenApply(Listing::new), background));
        routes.at("/api/v1/rollouts/{name}").on(GET, answer(rollouts::get));
        routes.at("/api/v1/rollouts/{name}/promote").on(POST, answer(rollouts::promote));
        routes.at("/api/v1/rollouts/{name}/abort").on(POST, answer(rollouts::abort));
        routes.hintUnder("/api/v1/rollouts", "a rollout has /api/v1/rollouts/NAME, and under that promote and abort");
    }

    private SmallRequest.Action answer(Function<String, CompletableFuture<RolloutView>> action) {
        return (exchange, body) -> {
            JsonFields.read(body).allowOnly(List.of());
            return Reply.encode(action.apply(exchange.variable("{name}")), background);
        };
    }
}
