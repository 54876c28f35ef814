package dev.glasshive.api.admin;

import static java.util.Objects.requireNonNull;

import dev.glasshive.api.http.Reply;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The files of the operator's page, all from the jars. Only those that are listed here are served. */
final class WebPage {
    private static final String OWN = "/dev/glasshive/api/admin/page/";
    private static final String CHARTS = "/META-INF/resources/webjars/uplot/1.6.30/dist/";
    private static final List<String> OWN_FILES = List.of(
            "style.css",
            "icon.svg",
            "main.js",
            "dom.js",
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
    /** Should a model's name ever get in as markup, it could still run and fetch nothing. */
    private static final String POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'";

    private WebPage() {}

    /** The name of the resource at a path; empty if it is not the page's. */
    static Optional<String> find(List<String> path) {
        if (path.isEmpty()) {
            return Optional.of(OWN + "index.html");
        }
        String file = path.size() == 2 && path.get(0).equals("page") ? path.get(1) : "";
        return OWN_FILES.contains(file)
                ? Optional.of(OWN + file)
                : Optional.of(CHARTS + file).filter(unused -> CHART_FILES.contains(file));
    }

    static Reply read(String resource) {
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
