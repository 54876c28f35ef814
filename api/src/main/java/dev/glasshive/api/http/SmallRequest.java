package dev.glasshive.api.http;

import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.Values;
import dev.glasshive.core.request.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.io.ByteArrayOutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Reads a small body whole, and then answers with an {@link Action}. Every route but inference works this way. */
public final class SmallRequest implements RequestHandler {
    private static final int MAX_BODY_BYTES = 64 * 1024;

    private final HttpExchange exchange;
    private final Action action;
    private final ByteArrayOutputStream body = new ByteArrayOutputStream(0);

    /** Whether the reply is settled, so that it says more than the size of the body would. */
    private boolean ignoresBody;

    /** Computes a request's reply. A {@link Refusal} that it throws, or that fails its future, becomes the reply. */
    public interface Action {
        CompletableFuture<Reply> answer(HttpExchange exchange, byte[] body);
    }

    public SmallRequest(HttpExchange exchange, Action action) {
        this.exchange = exchange;
        this.action = action;
    }

    /** Returns the handler if the access policy lets the request change something, and otherwise one that refuses. */
    public static RequestHandler guarded(HttpExchange exchange, AccessPolicy access, Supplier<RequestHandler> handler) {
        try {
            access.checkChange(
                    exchange.header(HttpHeaderNames.AUTHORIZATION),
                    exchange.header(HttpHeaderNames.ORIGIN),
                    exchange.header(HttpHeaderNames.HOST));
        } catch (Refusal refusal) {
            return answered(exchange, () -> Reply.of(refusal));
        }
        return handler.get();
    }

    public static SmallRequest answered(HttpExchange exchange, Supplier<Reply> reply) {
        SmallRequest request =
                new SmallRequest(exchange, (same, body) -> CompletableFuture.completedFuture(reply.get()));
        request.ignoresBody = true;
        return request;
    }

    @Override
    public void content(ByteBuf part) {
        boolean fits = part.readableBytes() <= MAX_BODY_BYTES - body.size();
        if (!fits && ignoresBody) {
            bodyEnded();
        } else if (!fits) {
            broken(Refusal.tooLarge("this route takes a body of at most " + Values.formatSize(MAX_BODY_BYTES)));
        } else {
            body.writeBytes(ByteBufUtil.getBytes(part));
        }
    }

    @Override
    public void bodyEnded() {
        CompletableFuture.completedFuture(body.toByteArray())
                .thenCompose(bytes -> action.answer(exchange, bytes))
                .whenComplete((reply, failure) -> {
                    if (failure != null) {
                        broken(Refusal.of(failure));
                    } else if (!reply.equals(Reply.STREAMED)) {
                        exchange.respond(reply);
                    }
                });
    }

    @Override
    public void broken(Refusal why) {
        exchange.respond(Reply.of(why));
    }
}
