package dev.glasshive.server.ops;

import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.http.ContentCoding;
import dev.glasshive.server.http.HttpExchange;
import dev.glasshive.server.http.Reply;
import dev.glasshive.server.http.RequestHandler;
import dev.glasshive.server.http.SmallRequest;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.telemetry.Telemetry;
import dev.glasshive.server.vmodels.VModels;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** Answers the operations port: the scrape, exact figures for one model, the workers and the vmodels. */
public final class OpsRoutes implements Function<HttpExchange, RequestHandler> {
    private static final List<String> API = List.of("api", "v1");

    private final Telemetry telemetry;
    private final Catalog catalog;
    private final ServerReport server;
    private final VModelRoutes vmodels;
    private final Executor background;

    public OpsRoutes(Telemetry telemetry, Catalog catalog, ServerReport server, VModels vmodels, Executor background) {
        this.telemetry = telemetry;
        this.catalog = catalog;
        this.server = server;
        this.vmodels = new VModelRoutes(vmodels, background);
        this.background = background;
    }

    @Override
    public RequestHandler apply(HttpExchange exchange) {
        List<String> path = exchange.path();
        String subject =
                path.size() > API.size() && path.subList(0, API.size()).equals(API) ? path.get(API.size()) : "";
        List<String> rest = path.subList(Math.min(path.size(), API.size() + 1), path.size());
        Supplier<Reply> reply;
        if (subject.equals("vmodels")) {
            return vmodels.handle(exchange, rest);
        } else if (path.equals(List.of("metrics"))) {
            reply = () -> scrape(exchange);
        } else if (subject.equals("workers") && rest.isEmpty()) {
            reply = () -> Reply.json(200, Json.object(server::writeWorkers));
        } else if (subject.equals("status") && rest.isEmpty()) {
            reply = () -> Reply.json(200, Json.object(server::writeAll));
        } else if (subject.equals("models") && rest.size() == 1) {
            reply = () -> Reply.json(200, new ModelReport(catalog.entry(rest.get(0))));
        } else {
            return SmallRequest.noRoute(
                    exchange,
                    "this port has /metrics, and under /api/v1/ it has models/NAME, status, vmodels and workers");
        }
        return exchange.is(HttpMethod.GET)
                ? new SmallRequest(exchange, body -> CompletableFuture.supplyAsync(reply, background))
                : SmallRequest.wrongMethod(exchange, HttpMethod.GET);
    }

    private Reply scrape(HttpExchange exchange) {
        Exposition exposition = Exposition.negotiate(
                exchange.header(HttpHeaderNames.ACCEPT), exchange.header(HttpHeaderNames.ACCEPT_ENCODING));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            telemetry.scrape(exposition, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return (exposition.gzip() ? ContentCoding.GZIP : ContentCoding.IDENTITY)
                .label(new Reply(
                        200, exposition.contentType(), Unpooled.wrappedBuffer(bytes.toByteArray()), List.of()));
    }
}
