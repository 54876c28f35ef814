package dev.glasshive.api.http;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One path pattern of a {@link RouteTable}, with a handler for each method. Any other method gets a 405. */
public final class Route {
    /** The label under which a request without a labelled route is counted. */
    static final String OTHER = "other";

    /** The pattern's segments without its optional part, and then with it. */
    private final List<List<String>> forms;

    private final List<HttpMethod> methods = new ArrayList<>();
    private final List<RequestHandler.Factory> handlers = new ArrayList<>();
    private String label = OTHER;
    private @Nullable Predicate<HttpExchange> condition;
    private @Nullable Interceptor interceptor;

    /** Sees each request to a route before its method is checked. */
    public interface Interceptor {
        /** Returns the handler that answers the request in the route's place, or null to let the request through. */
        @Nullable
        RequestHandler intercept(HttpExchange exchange);
    }

    Route(String pattern) {
        int open = pattern.indexOf('[');
        this.forms = open < 0
                ? List.of(split(pattern))
                : List.of(
                        split(pattern.substring(0, open) + pattern.substring(pattern.indexOf(']') + 1)),
                        split(pattern.replace("[", "").replace("]", "")));
    }

    /** Handles a method. GET includes HEAD. The Allow header lists the methods in the order of these calls. */
    public Route on(HttpMethod method, RequestHandler.Factory handler) {
        methods.add(method);
        handlers.add(handler);
        return this;
    }

    /** Handles a method with an action that runs once the whole body has arrived. */
    public Route on(HttpMethod method, SmallRequest.Action action) {
        return on(method, exchange -> new SmallRequest(exchange, action));
    }

    /** Sets the {@code route} label in the port's metrics. It also counts the requests that have a wrong method. */
    public Route countAs(String metricLabel) {
        label = metricLabel;
        return this;
    }

    /** Leaves a request that fails the test to the later routes. The test can read the path's variables. */
    public Route onlyIf(Predicate<HttpExchange> test) {
        condition = test;
        return this;
    }

    public Route interceptWith(Interceptor first) {
        interceptor = first;
        return this;
    }

    static List<String> split(String pattern) {
        return pattern.equals("/") ? List.of() : List.of(pattern.substring(1).split("/", -1));
    }

    boolean matches(HttpExchange exchange, List<String> path) {
        for (int i = 0; i < forms.size(); i++) {
            if (fits(forms.get(i), path)) {
                exchange.bind(forms.get(i), path);
                return condition == null || condition.test(exchange);
            }
        }
        return false;
    }

    RequestHandler open(HttpExchange exchange) {
        exchange.routeLabel = label;
        RequestHandler intercepted = interceptor == null ? null : interceptor.intercept(exchange);
        if (intercepted != null) {
            return intercepted;
        }
        for (int i = 0; i < methods.size(); i++) {
            if (exchange.is(methods.get(i))) {
                return handlers.get(i).open(exchange);
            }
        }
        String allowed = methods.stream().map(HttpMethod::name).collect(Collectors.joining(", "));
        return SmallRequest.answered(
                exchange,
                () -> Reply.error(405, "this route takes " + allowed).withHeader(HttpHeaderNames.ALLOW, allowed));
    }

    private static boolean fits(List<String> form, List<String> path) {
        boolean fits = path.size() == form.size();
        for (int i = 0; fits && i < form.size(); i++) {
            fits = form.get(i).charAt(0) == '{' || form.get(i).equals(path.get(i));
        }
        return fits;
    }
}
