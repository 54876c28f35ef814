package dev.glasshive.api.admin;

import static java.util.Objects.requireNonNull;

import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.Route;
import dev.glasshive.api.http.RouteTable;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The files of the operator's page, all from the jars. Only those that are listed here are served. */
final class WebPage {
    private static final String OWN = "/dev/glasshive/api/admin/page/";
    private static final String CHARTS = "/META-INF/resources/webjars/uplot/1.6.30/dist/";
    private static final List<String> OWN_FILES = List.of(
            "style.css",
            "icon.svg",
            "main.js",
            "address.js",
            "refresh.js",
            "position.js",
            "update.js",
            "dom.js",
            "incidents.js",
            "captions.js",
            "marks.js",
            "steps.js",
            "versions.js",
            "rollouts.js",
            "format.js",
            "charts.js",
            "overview.js",
            "models.js",
            "model.js",
            "parts.js");
    private static final List<String> CHART_FILES = List.of("uPlot.esm.js", "uPlot.min.css");
    private static final Map<String, String> TYPES = Map.of(
            "html",
            "text/html; charset=utf-8",
            "css",
            "text/css; charset=utf-8",
            "js",
            "text/javascript; charset=utf-8",
            "svg",
            "image/svg+xml");
    /** Even if a model's name were ever rendered as markup, this policy would stop it running or fetching anything. */
    private static final String POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'";

    private WebPage() {}

    static void addTo(RouteTable routes, Executor background) {
        serve(routes.at("/"), OWN + "index.html", background);
        OWN_FILES.forEach(file -> serve(routes.at("/page/" + file), OWN + file, background));
        CHART_FILES.forEach(file -> serve(routes.at("/page/" + file), CHARTS + file, background));
    }

    private static void serve(Route route, String resource, Executor background) {
        route.on(HttpMethod.GET, (exchange, body) -> CompletableFuture.supplyAsync(() -> read(resource), background));
    }

    private static Reply read(String resource) {
        try (InputStream in = requireNonNull(WebPage.class.getResourceAsStream(resource), resource)) {
            return new Reply(
                    200,
                    requireNonNull(TYPES.get(resource.substring(resource.lastIndexOf('.') + 1))),
                    Unpooled.wrappedBuffer(in.readAllBytes()),
                    List.of(
                            "Content-Security-Policy",
                            POLICY,
                            "X-Content-Type-Options",
                            "nosniff",
                            "Cache-Control",
                            "no-cache"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
