package dev.glasshive.api.rest;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.Route;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Lets web pages from the listed origins call a route that takes this method and changes nothing. */
record Cors(AccessPolicy access, HttpMethod method) implements Route.Interceptor {
    private static final Pattern HEADER_NAMES = Pattern.compile("[\\w, -]{1,1000}");

    /** Adds the CORS headers to the reply, and answers the request if it is a preflight. */
    @Override
    public @Nullable RequestHandler intercept(HttpExchange exchange) {
        exchange.addReplyHeader(HttpHeaderNames.VARY, "Origin");
        Optional<String> origin = access.allowedOrigin(exchange.header(HttpHeaderNames.ORIGIN));
        if (origin.isEmpty()) {
            return null;
        }
        exchange.addReplyHeader(HttpHeaderNames.ACCESS_CONTROL_ALLOW_ORIGIN, origin.get());
        if (!exchange.is(HttpMethod.OPTIONS)) {
            exchange.addReplyHeader(
                    HttpHeaderNames.ACCESS_CONTROL_EXPOSE_HEADERS, RestInference.JSON_LENGTH + ", Retry-After");
            return null;
        }
        exchange.addReplyHeader(HttpHeaderNames.ACCESS_CONTROL_ALLOW_METHODS, method.name());
        exchange.addReplyHeader(HttpHeaderNames.ACCESS_CONTROL_MAX_AGE, "600");
        Optional.ofNullable(exchange.header(HttpHeaderNames.ACCESS_CONTROL_REQUEST_HEADERS))
                .filter(HEADER_NAMES.asMatchPredicate())
                .ifPresent(names -> exchange.addReplyHeader(HttpHeaderNames.ACCESS_CONTROL_ALLOW_HEADERS, names));
        return SmallRequest.answered(exchange, Reply::empty);
    }
}
