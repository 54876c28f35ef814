package dev.glasshive.api.http;

import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Queue;

/** What a connection has decoded of the requests behind the one under way. Only its event loop uses it. */
final class PipelinedMessages {
    private static final int MOST_REQUESTS = 128;
    /** About what a decoded head or chunk takes, beside its bytes. */
    private static final int BYTES_PER_MESSAGE = 512;

    private final Queue<Object> messages = new ArrayDeque<>(0);
    private int requests;
    private long bytes;
    private boolean overrun;

    void add(Object message) {
        overrun |= message instanceof HttpRequest && ++requests > MOST_REQUESTS;
        if (overrun) {
            ReferenceCountUtil.release(message);
        } else {
            messages.add(message);
            bytes += bytesOf(message);
        }
    }

    Object remove() {
        Object message = messages.remove();
        requests -= message instanceof HttpRequest ? 1 : 0;
        bytes -= bytesOf(message);
        return message;
    }

    boolean isEmpty() {
        return messages.isEmpty();
    }

    /** Whether the next request was dropped, so that the connection must end with the one under way. */
    boolean hasOnlyDroppedLeft() {
        return overrun && isEmpty();
    }

    long bytes() {
        return bytes;
    }

    void release() {
        while (!isEmpty()) {
            ReferenceCountUtil.release(remove());
        }
    }

    private static long bytesOf(Object message) {
        return BYTES_PER_MESSAGE
                + (message instanceof HttpContent content ? content.content().readableBytes() : 0)
                + (message instanceof HttpRequest head ? HttpExchange.bytesOf(head) : 0);
    }
}
