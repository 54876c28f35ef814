package dev.glasshive.api.admin;

import static io.netty.handler.codec.http.HttpMethod.DELETE;
import static io.netty.handler.codec.http.HttpMethod.GET;
import static io.netty.handler.codec.http.HttpMethod.POST;
import static io.netty.handler.codec.http.HttpMethod.PUT;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.vmodel.Precondition;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModelUpdate;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.request.JsonFields;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;

/** The routes under {@code /api/v1/vmodels}. */
record VModelRoutes(VModels vmodels, Executor background) {
    void addTo(RouteTable routes) {
        routes.at("/api/v1/vmodels").on(GET, (exchange, body) -> CompletableFuture.supplyAsync(this::list, background));
        routes.at("/api/v1/vmodels/{name}")
                .on(GET, answer((name, body) -> completedFuture(vmodels.find(name))))
                .on(PUT, answer((name, body) -> vmodels.set(null, name, VModelUpdate.read(JsonFields.read(body)))))
                .on(DELETE, answer((name, body) -> vmodels.delete(null, name, precondition(body))));
        routes.at("/api/v1/vmodels/{name}/rollback")
                .on(POST, answer((name, body) -> vmodels.rollBack(name, precondition(body))));
        routes.hintUnder("/api/v1/vmodels", "a vmodel has /api/v1/vmodels/NAME and /api/v1/vmodels/NAME/rollback");
    }

    private Reply list() {
        return Reply.json(
                200,
                Json.of(Map.of(
                        "vmodels",
                        vmodels.list().stream().map(VModelRoutes::describe).toList())));
    }

    /** Answers with the vmodel that an action returns, given the name in the path and the body. */
    private SmallRequest.Action answer(BiFunction<String, byte[], CompletableFuture<VModel>> action) {
        return (exchange, body) -> Reply.encode(
                action.apply(exchange.variable("{name}"), body).thenApply(VModelRoutes::describe), background);
    }

    private static Precondition precondition(byte[] body) {
        return Precondition.read(JsonFields.read(body));
    }

    private static VModel.View describe(VModel vmodel) {
        return vmodel.view(Text.emptyToNull(vmodel.framework()), null);
    }
}
