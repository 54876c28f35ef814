package dev.glasshive.server.ops;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.server.catalog.Claims;
import dev.glasshive.server.http.HttpExchange;
import dev.glasshive.server.http.Reply;
import dev.glasshive.server.http.RequestHandler;
import dev.glasshive.server.http.SmallRequest;
import dev.glasshive.server.repository.Repository;
import dev.glasshive.server.request.JsonCursor;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.vmodels.Definition;
import dev.glasshive.server.vmodels.Expectation;
import dev.glasshive.server.vmodels.VModel;
import dev.glasshive.server.vmodels.VModels;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Answers {@code /api/v1/vmodels}. */
final class VModelRoutes {
    private static final List<String> EXPECTATIONS = List.of("expected_target", "expected_version");
    private static final List<String> SET_FIELDS =
            List.of("target", "version", "canary_percent", "expected_target", "expected_version");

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
                    ? answer(exchange, body -> vmodels.rollBack(name, expectation(read(body, EXPECTATIONS))))
                    : SmallRequest.wrongMethod(exchange, HttpMethod.POST);
        }
        if (path.size() > 1) {
            return SmallRequest.noRoute(
                    exchange, "a vmodel has /api/v1/vmodels/NAME and /api/v1/vmodels/NAME/rollback");
        }
        if (exchange.is(HttpMethod.PUT)) {
            return answer(exchange, body -> set(name, read(body, SET_FIELDS)));
        }
        if (exchange.is(HttpMethod.DELETE)) {
            return answer(exchange, body -> vmodels.delete(name, expectation(read(body, EXPECTATIONS))));
        }
        return exchange.is(HttpMethod.GET)
                ? answer(exchange, body -> CompletableFuture.completedFuture(vmodels.find(name)))
                : SmallRequest.wrongMethod(exchange, HttpMethod.GET, HttpMethod.PUT, HttpMethod.DELETE);
    }

    private CompletableFuture<VModel> set(String name, Map<String, String> fields) {
        String target = fields.get("target");
        if (target == null) {
            throw Refusal.invalid("the body needs a target, as in {\"target\": \"MODEL\"}");
        }
        String version = fields.getOrDefault("version", "");
        int percent = Integer.parseInt(fields.getOrDefault("canary_percent", "" + Definition.ALL));
        return vmodels.set(
                name, new Claims.Reference(target, Repository.parseVersion(version)), percent, expectation(fields));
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

    private static Expectation expectation(Map<String, String> fields) {
        return new Expectation(
                Optional.ofNullable(fields.get("expected_target")),
                Optional.ofNullable(fields.get("expected_version")));
    }

    /** An unknown field is an error: a misspelt expectation or share must not turn into a plain switch. */
    private static Map<String, String> read(byte[] body, List<String> known) {
        Map<String, String> fields = new HashMap<>();
        if (body.length > 0) {
            JsonCursor.readBody(body, body.length, json -> {
                for (String field = json.nextField(); field != null; field = json.nextField()) {
                    if (!known.contains(field)) {
                        throw Refusal.invalid(
                                "unknown field " + Text.quote(field) + "; the fields are " + String.join(", ", known));
                    }
                    if (fields.put(field, readValue(json, field)) != null) {
                        throw Refusal.invalid(field + " is given twice");
                    }
                }
            });
        }
        return fields;
    }

    private static String readValue(JsonCursor json, String field) throws IOException {
        if (field.equals("canary_percent")) {
            long percent = json.wholeNumber(field);
            if (percent < 0 || percent > Definition.ALL) {
                throw json.unexpected(field, "a whole number from 0 to " + Definition.ALL);
            }
            return Long.toString(percent);
        }
        if (!field.endsWith("version")) {
            return json.text(field);
        }
        String text = json.parser.hasToken(JsonToken.VALUE_STRING)
                ? json.text(field)
                : Long.toString(json.wholeNumber(field));
        OptionalLong version = Repository.parseVersion(text);
        if (version.isEmpty() && !text.isEmpty()) {
            throw json.unexpected(field, "a version's number");
        }
        return text.isEmpty() ? "" : Long.toString(version.getAsLong());
    }

    private static Json.Content describe(VModel vmodel) {
        Definition definition = vmodel.definition();
        return Json.object(json -> {
            json.writeStringField("name", vmodel.name());
            write(json, "active", definition.active());
            write(json, "target", definition.target());
            if (definition.previous().isPresent()) {
                write(json, "previous", definition.previous().get());
            }
            json.writeStringField("state", vmodel.state().name());
            if (definition.canaryPercent() < Definition.ALL) {
                json.writeNumberField("canary_percent", definition.canaryPercent());
                json.writeBooleanField("splitting", vmodel.isSplitting());
            }
            String problem = vmodel.problem();
            if (!problem.isEmpty()) {
                json.writeStringField("reason", problem);
            }
        });
    }

    private static void write(JsonGenerator json, String role, Claims.Reference reference) throws IOException {
        json.writeStringField(role, reference.model());
        if (reference.version().isPresent()) {
            json.writeStringField(role + "_version", reference.versionText());
        }
    }
}
