package dev.glasshive.api.admin;

import dev.glasshive.api.http.ContentCoding;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.Json;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.tenant.FrameworkResources;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.metrics.prometheus.Exposition;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** Answers the operations port. Whatever is not a GET counts as a change, and has to pass the guard. */
public final class OpsRoutes implements Function<HttpExchange, RequestHandler> {
    private static final List<String> API = List.of("api", "v1");

    private final Telemetry telemetry;
    private final FrameworkResources holdings;
    private final Reports reports;
    private final Frameworks frameworks;
    private final VModelRoutes vmodelRoutes;
    private final FrameworkRoutes frameworkRoutes;
    private final AccessPolicy guard;
    private final Executor background;

    public OpsRoutes(
            Telemetry telemetry,
            FrameworkResources holdings,
            Reports reports,
            Frameworks frameworks,
            EventBus events,
            AccessPolicy guard,
            Executor background) {
        this.telemetry = telemetry;
        this.holdings = holdings;
        this.reports = reports;
        this.frameworks = frameworks;
        this.vmodelRoutes = new VModelRoutes(holdings.vmodels(), background);
        this.frameworkRoutes = new FrameworkRoutes(frameworks, events, reports);
        this.guard = guard;
        this.background = background;
    }

    @Override
    public RequestHandler apply(HttpExchange exchange) {
        return exchange.is(HttpMethod.GET)
                ? route(exchange)
                : SmallRequest.guarded(exchange, guard, () -> route(exchange));
    }

    private RequestHandler route(HttpExchange exchange) {
        List<String> path = exchange.path();
        String subject =
                path.size() > API.size() && path.subList(0, API.size()).equals(API) ? path.get(API.size()) : "";
        List<String> rest = path.subList(Math.min(path.size(), API.size() + 1), path.size());
        Optional<String> pageFile = WebPage.find(path);
        if (pageFile.isPresent()) {
            return get(exchange, () -> WebPage.read(pageFile.get()));
        } else if (path.equals(List.of("metrics"))) {
            return get(exchange, () -> scrape(exchange));
        } else if (path.equals(List.of("metrics", "snapshot"))) {
            return get(
                    exchange,
                    () -> Reply.json(
                            200,
                            new FlatSnapshot(
                                    frameworks.list(), reports.server.workers().agentFigures())));
        } else if (subject.equals("vmodels")) {
            return vmodelRoutes.handle(exchange, rest);
        } else if (subject.equals("frameworks")) {
            return frameworkRoutes.frameworks(exchange, rest);
        } else if (subject.equals("events") && rest.isEmpty()) {
            return frameworkRoutes.events(exchange);
        } else if (subject.equals("workers") && rest.isEmpty()) {
            return report(exchange, reports::workers);
        } else if (subject.equals("nodes") && rest.isEmpty()) {
            return report(exchange, reports::nodes);
        } else if (subject.equals("status") && rest.isEmpty()) {
            return report(exchange, reports::status);
        } else if (subject.equals("trend") && rest.isEmpty()) {
            return report(exchange, () -> reports.trend(new Parameters(exchange, "since").since()));
        } else if (subject.equals("models") && rest.isEmpty()) {
            return report(exchange, () -> reports.ranking(RankingReport.readQuery(exchange)));
        } else if (subject.equals("models") && rest.size() == 1) {
            return model(exchange, rest.get(0));
        }
        return SmallRequest.noRoute(
                exchange,
                "this port has /, /metrics, /metrics/snapshot, and under /api/v1/ it has events, frameworks, models, nodes, status, trend, vmodels and workers");
    }

    private RequestHandler model(HttpExchange exchange, String name) {
        if (exchange.is(HttpMethod.DELETE)) {
            return new SmallRequest(
                    exchange,
                    body -> holdings.enrolments()
                            .unregister(null, name)
                            .thenApply(done -> Reply.json(200, Json.object(json -> {}))));
        }
        return exchange.is(HttpMethod.GET)
                ? report(exchange, () -> reports.model(name, new Parameters(exchange, "since").since()))
                : SmallRequest.wrongMethod(exchange, HttpMethod.GET, HttpMethod.DELETE);
    }

    private RequestHandler get(HttpExchange exchange, Supplier<Reply> reply) {
        return report(exchange, () -> CompletableFuture.supplyAsync(reply, background));
    }

    private static RequestHandler report(HttpExchange exchange, Supplier<CompletableFuture<Reply>> reply) {
        return exchange.is(HttpMethod.GET)
                ? new SmallRequest(exchange, body -> reply.get())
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
