package dev.glasshive.api.http;

import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.request.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import java.io.ByteArrayOutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A request that is read whole and then answered by a function. Everything but inference is one. */
public final class SmallRequest implements RequestHandler {
    private static final int MAX_BODY_BYTES = 64 * 1024;

    private final HttpExchange exchange;
    private final Function<byte[], CompletableFuture<?>> action;
    private final ByteArrayOutputStream body = new ByteArrayOutputStream(0);

    /** The action gets the body. A {@link Refusal} from it becomes the reply. */
    public SmallRequest(HttpExchange exchange, Function<byte[], CompletableFuture<Reply>> action) {
        this(body -> action.apply(body).thenAccept(exchange::respond), exchange);
    }

    private SmallRequest(Function<byte[], CompletableFuture<?>> action, HttpExchange exchange) {
        this.exchange = exchange;
        this.action = action;
    }

    /** For an action that answers by itself, unless it fails. */
    public static SmallRequest answering(HttpExchange exchange, Function<byte[], CompletableFuture<?>> action) {
        return new SmallRequest(action, exchange);
    }

    /** The handler, if the guard lets the request change something. */
    public static RequestHandler guarded(HttpExchange exchange, AccessPolicy guard, Supplier<RequestHandler> handler) {
        try {
            exchange.checkChange(guard);
        } catch (Refusal refusal) {
            return answered(exchange, () -> Reply.of(refusal));
        }
        return handler.get();
    }

    public static SmallRequest answered(HttpExchange exchange, Supplier<Reply> reply) {
        return new SmallRequest(exchange, body -> CompletableFuture.completedFuture(reply.get()));
    }

    /** {@code hint} says what the port does have. */
    public static SmallRequest noRoute(HttpExchange exchange, String hint) {
        return answered(exchange, () -> Reply.error(404, "no route " + Text.quote(exchange.uri()) + "; " + hint));
    }

    public static SmallRequest wrongMethod(HttpExchange exchange, HttpMethod... allowed) {
        String names = Stream.of(allowed).map(HttpMethod::name).collect(Collectors.joining(", "));
        return answered(
                exchange, () -> Reply.error(405, "this route takes " + names).withHeader(HttpHeaderNames.ALLOW, names));
    }

    @Override
    public void content(ByteBuf part) {
        if (part.readableBytes() > MAX_BODY_BYTES - body.size()) {
            broken(Refusal.tooLarge("this route takes a body of at most " + Values.formatSize(MAX_BODY_BYTES)));
        } else {
            body.writeBytes(ByteBufUtil.getBytes(part));
        }
    }

    @Override
    public void bodyEnded() {
        CompletableFuture.completedFuture(body.toByteArray())
                .thenCompose(action::apply)
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        broken(Refusal.of(failure));
                    }
                });
    }

    @Override
    public void broken(Refusal why) {
        exchange.respond(Reply.of(why));
    }
}
