package dev.glasshive.server.ops;

import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.http.ContentCoding;
import dev.glasshive.server.http.HttpExchange;
import dev.glasshive.server.http.Reply;
import dev.glasshive.server.http.RequestHandler;
import dev.glasshive.server.http.SmallRequest;
import dev.glasshive.server.telemetry.Telemetry;
import dev.glasshive.server.workers.Workers;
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

/** Answers the operations port: the scrape, exact figures for one model, and the workers. */
public final class OpsRoutes implements Function<HttpExchange, RequestHandler> {
    private static final List<String> MODELS = List.of("api", "v1", "models");

    private final Telemetry telemetry;
    private final Catalog catalog;
    private final Workers workers;
    private final Executor background;

    public OpsRoutes(Telemetry telemetry, Catalog catalog, Workers workers, Executor background) {
        this.telemetry = telemetry;
        this.catalog = catalog;
        this.workers = workers;
        this.background = background;
    }

    @Override
    public RequestHandler apply(HttpExchange exchange) {
        List<String> path = exchange.path();
        Supplier<Reply> reply;
        if (path.equals(List.of("metrics"))) {
            reply = () -> scrape(exchange);
        } else if (path.equals(List.of("api", "v1", "workers"))) {
            reply = () -> Reply.json(200, new WorkersReport(workers.statuses()));
        } else if (path.size() == MODELS.size() + 1
                && path.subList(0, MODELS.size()).equals(MODELS)) {
            reply = () -> Reply.json(200, new ModelReport(catalog.versions(path.get(MODELS.size()))));
        } else {
            return SmallRequest.noRoute(exchange, "this port has /metrics, /api/v1/models/NAME and /api/v1/workers");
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
