package dev.glasshive.api.admin;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.common.Json;
import dev.glasshive.core.model.vmodel.Precondition;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModelUpdate;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.request.JsonFields;
import io.netty.handler.codec.http.HttpMethod;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Answers {@code /api/v1/vmodels}. */
final class VModelRoutes {
    private final VModels vmodels;
    private final Executor background;

    VModelRoutes(VModels vmodels, Executor background) {
        this.vmodels = vmodels;
        this.background = background;
    }

    /** {@code path} is what follows the common start. */
    RequestHandler handle(HttpExchange exchange, List<String> path) {
        if (path.isEmpty()) {
            return exchange.is(HttpMethod.GET)
                    ? new SmallRequest(exchange, body -> CompletableFuture.supplyAsync(this::list, background))
                    : SmallRequest.wrongMethod(exchange, HttpMethod.GET);
        }
        String name = path.get(0);
        if (path.size() == 2 && path.get(1).equals("rollback")) {
            return exchange.is(HttpMethod.POST)
                    ? answer(exchange, body -> vmodels.rollBack(name, Precondition.read(JsonFields.read(body))))
                    : SmallRequest.wrongMethod(exchange, HttpMethod.POST);
        }
        if (path.size() > 1) {
            return SmallRequest.noRoute(
                    exchange, "a vmodel has /api/v1/vmodels/NAME and /api/v1/vmodels/NAME/rollback");
        }
        if (exchange.is(HttpMethod.PUT)) {
            return answer(exchange, body -> vmodels.set(null, name, VModelUpdate.read(JsonFields.read(body))));
        }
        if (exchange.is(HttpMethod.DELETE)) {
            return answer(exchange, body -> vmodels.delete(null, name, Precondition.read(JsonFields.read(body))));
        }
        return exchange.is(HttpMethod.GET)
                ? answer(exchange, body -> CompletableFuture.completedFuture(vmodels.find(name)))
                : SmallRequest.wrongMethod(exchange, HttpMethod.GET, HttpMethod.PUT, HttpMethod.DELETE);
    }

    private Reply list() {
        return Reply.json(200, Json.object(json -> {
            json.writeArrayFieldStart("vmodels");
            for (VModel vmodel : vmodels.list()) {
                describe(vmodel).writeTo(json);
            }
            json.writeEndArray();
        }));
    }

    private static RequestHandler answer(HttpExchange exchange, Function<byte[], CompletableFuture<VModel>> action) {
        return new SmallRequest(
                exchange, body -> action.apply(body).thenApply(vmodel -> Reply.json(200, describe(vmodel))));
    }

    private static Json.Content describe(VModel vmodel) {
        return Json.object(json -> {
            vmodel.writeFields(json);
            Json.unlessEmpty(json, "framework", vmodel.framework());
        });
    }
}
