package dev.glasshive.api.http;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * An HTTP reply, ready to send.
 *
 * @param headers names and values, alternating
 */
public record Reply(int status, CharSequence contentType, ByteBuf body, List<String> headers) {
    /** The result of an action that has begun its reply with {@link HttpExchange#stream}. It is never sent. */
    public static final Reply STREAMED = new Reply(0, "", Unpooled.EMPTY_BUFFER, List.of());

    /** The status that is counted when the caller has left, as in nginx. Nobody receives it. */
    private static final int CALLER_LEFT = 499;

    public static Reply json(int status, Json.Content content) {
        return json(status, Json.bytes(content));
    }

    public static Reply json(int status, byte[] json) {
        return new Reply(status, HttpHeaderValues.APPLICATION_JSON, Unpooled.wrappedBuffer(json), List.of());
    }

    /**
     * Answers 200 with a record, or a list of them. It is encoded on the executor, because the first use of Jackson's
     * mapper would hold up an event loop for a few hundred milliseconds.
     */
    public static CompletableFuture<Reply> encode(CompletableFuture<?> value, Executor executor) {
        return value.thenApplyAsync(result -> json(200, Json.of(result)), executor);
    }

    /** Answers 200 with an empty object. */
    public static Reply empty() {
        return json(200, new byte[] {'{', '}'});
    }

    public static CompletableFuture<Reply> emptyAfter(CompletableFuture<?> change) {
        return change.thenApply(done -> empty());
    }

    public static Reply error(int status, String message) {
        return json(status, Json.object(json -> json.writeStringField("error", Text.printable(message))));
    }

    public static int statusOf(Refusal refusal) {
        return switch (refusal.outcome()) {
            case OK -> throw new IllegalArgumentException("a refusal cannot be ok");
            case INVALID ->
                switch (refusal.detail()) {
                    case NONE, OVER_RATE -> 400;
                    case UNAUTHENTICATED -> 401;
                    case FORBIDDEN -> 403;
                    case TOO_SLOW -> 408;
                    case CONFLICT -> 409;
                    case TOO_LARGE -> 413;
                };
            case NOT_FOUND -> 404;
            case REJECTED -> refusal.detail() == Refusal.Detail.OVER_RATE ? 429 : 503;
            case LOAD_FAILED, UNPLACEABLE, QUARANTINED, WORKER_LOST -> 503;
            case DEADLINE -> 504;
            case CANCELLED -> CALLER_LEFT;
            case RUNTIME_ERROR -> 500;
        };
    }

    public static Reply of(Refusal refusal) {
        int status = statusOf(refusal);
        Reply reply = error(status, refusal.getMessage());
        if (refusal.retryAfterSeconds() > 0) {
            return reply.withHeader(HttpHeaderNames.RETRY_AFTER, Long.toString(refusal.retryAfterSeconds()));
        }
        return status == 401 ? reply.withHeader(HttpHeaderNames.WWW_AUTHENTICATE, "Bearer") : reply;
    }

    public Reply withHeader(CharSequence name, String value) {
        List<String> more = new ArrayList<>(headers);
        more.add(name.toString());
        more.add(value);
        return new Reply(status, contentType, body, more);
    }
}
