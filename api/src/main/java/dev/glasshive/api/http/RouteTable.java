package dev.glasshive.api.http;

import dev.glasshive.common.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the handler of a request by its path and method. The first route whose pattern matches the path gets the
 * request, and a path that no route has gets a 404. Declare every route before the table gets its first request.
 *
 * <pre>{@code
 * routes.at("/api/v1/models/{name}").on(GET, this::report).on(DELETE, this::unregister);
 * }</pre>
 */
public final class RouteTable implements RequestHandler.Factory {
    private final List<Route> routes = new ArrayList<>();
    private final Map<List<String>, String> hintsByPrefix = new LinkedHashMap<>();
    private final String defaultHint;

    /** The {@code defaultHint} ends the message of a 404, and says which routes the port does have. */
    public RouteTable(String defaultHint) {
        this.defaultHint = defaultHint;
    }

    /**
     * Adds a route. In its pattern, a segment in braces matches any one segment, even an empty one, and one part in
     * square brackets is optional: {@code /v2/models/{name}[/versions/{version}]/infer}.
     */
    public Route at(String pattern) {
        Route route = new Route(pattern);
        routes.add(route);
        return route;
    }

    /** Sets the hint of a 404 for the paths that start with these segments. */
    public void hintUnder(String prefix, String hint) {
        hintsByPrefix.put(Route.split(prefix), hint);
    }

    @Override
    public RequestHandler open(HttpExchange exchange) {
        List<String> path = exchange.path();
        for (int i = 0; i < routes.size(); i++) {
            if (routes.get(i).matches(exchange, path)) {
                return routes.get(i).open(exchange);
            }
        }
        String hint = hintsByPrefix.keySet().stream()
                .filter(prefix -> prefix.equals(path.subList(0, Math.min(path.size(), prefix.size()))))
                .findFirst()
                .map(hintsByPrefix::get)
                .orElse(defaultHint);
        return SmallRequest.answered(
                exchange, () -> Reply.error(404, "no route " + Text.quote(exchange.uri()) + "; " + hint));
    }
}
