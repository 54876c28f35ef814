package dev.glasshive.api.admin;

import static io.netty.handler.codec.http.HttpMethod.DELETE;
import static io.netty.handler.codec.http.HttpMethod.GET;
import static java.util.concurrent.CompletableFuture.supplyAsync;

import dev.glasshive.api.http.ContentCoding;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.rollout.Rollouts;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.tenant.FrameworkResources;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.metrics.prometheus.Exposition;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The routes of the operations port. A request with any method but GET or HEAD counts as a change, and must pass the
 * access policy before its path is looked up.
 */
public final class OpsRoutes implements RequestHandler.Factory {
    private final Telemetry telemetry;
    private final FrameworkResources resources;
    private final Rollouts rollouts;
    private final Reports reports;
    private final Frameworks frameworks;
    private final EventBus events;
    private final AccessPolicy access;
    private final PushRoute push;
    private final Executor background;

    /** Built for the first request, so that the start loads none of the handlers. Building it twice does no harm. */
    private volatile @Nullable RouteTable table;

    private interface Scraper {
        void scrape(Exposition format, OutputStream out) throws IOException;
    }

    public OpsRoutes(
            Telemetry telemetry,
            FrameworkResources resources,
            Rollouts rollouts,
            Reports reports,
            Frameworks frameworks,
            EventBus events,
            PushRoute push) {
        this.telemetry = telemetry;
        this.resources = resources;
        this.rollouts = rollouts;
        this.reports = reports;
        this.frameworks = frameworks;
        this.events = events;
        this.push = push;
        this.access = push.access();
        this.background = push.background();
    }

    @Override
    public RequestHandler open(HttpExchange exchange) {
        RouteTable routes = table == null ? declareRoutes() : table;
        return exchange.is(GET)
                ? routes.open(exchange)
                : SmallRequest.guarded(exchange, access, () -> routes.open(exchange));
    }

    private RouteTable declareRoutes() {
        RouteTable routes = new RouteTable(
                "this port has /, /metrics, /metrics/snapshot, and under /api/v1/ it has"
                        + " catalog, events, frameworks, incidents, models, nodes, rollouts, status, trend, vmodels and workers");
        routes.at("/metrics")
                .on(GET, (exchange, body) -> supplyAsync(() -> scrape(exchange, telemetry::scrape), background));
        routes.at("/metrics/pools")
                .on(
                        GET,
                        (exchange, body) -> supplyAsync(
                                () -> scrape(exchange, (format, out) -> format.write(Threads.poolMetrics(), out)),
                                background));
        routes.at("/metrics/snapshot").on(GET, (exchange, body) -> supplyAsync(this::snapshot, background));
        routes.at("/api/v1/workers").on(GET, (exchange, body) -> reports.workers());
        routes.at("/api/v1/nodes").on(GET, (exchange, body) -> reports.nodes());
        routes.at("/api/v1/status").on(GET, (exchange, body) -> reports.status());
        routes.at("/api/v1/incidents")
                .on(
                        GET,
                        (exchange, body) -> reports.incidents(
                                new QueryParameters(exchange, "since").since(HistoryBudget.IN_MEMORY)));
        routes.at("/api/v1/trend").on(GET, (exchange, body) -> reports.trend(window(exchange)));
        routes.at("/api/v1/models").on(GET, (exchange, body) -> reports.ranking(RankingReport.readQuery(exchange)));
        routes.at("/api/v1/models/{name}").on(GET, this::explain).on(DELETE, this::unregister);
        routes.at("/api/v1/catalog").on(GET, (exchange, body) -> reports.catalog());
        push.addTo(routes);
        new VModelRoutes(resources.vmodels(), background).addTo(routes);
        new RolloutRoutes(rollouts, background).addTo(routes);
        new FrameworkRoutes(frameworks, events, reports, background).addTo(routes);
        WebPage.addTo(routes, background);
        table = routes;
        return routes;
    }

    private static Duration window(HttpExchange exchange) {
        return new QueryParameters(exchange, "since").since();
    }

    private CompletableFuture<Reply> explain(HttpExchange exchange, byte[] body) {
        QueryParameters parameters = new QueryParameters(exchange, "since", "version");
        return reports.model(
                exchange.variable("{name}"),
                parameters.get("version", text -> text).orElse(""),
                parameters.since());
    }

    private CompletableFuture<Reply> unregister(HttpExchange exchange, byte[] body) {
        return Reply.emptyAfter(resources.registrations().unregister(null, exchange.variable("{name}")));
    }

    private Reply snapshot() {
        return Reply.json(
                200,
                new FlatSnapshot(frameworks.list(), reports.server().workers().agentFigures()));
    }

    private static Reply scrape(HttpExchange exchange, Scraper scraper) {
        Exposition exposition = Exposition.negotiate(
                exchange.header(HttpHeaderNames.ACCEPT), exchange.header(HttpHeaderNames.ACCEPT_ENCODING));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            scraper.scrape(exposition, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return (exposition.gzip() ? ContentCoding.GZIP : ContentCoding.IDENTITY)
                .label(new Reply(
                        200, exposition.contentType(), Unpooled.wrappedBuffer(bytes.toByteArray()), List.of()));
    }
}
