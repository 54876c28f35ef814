package dev.glasshive.api.http;

import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Queue;

/** Queues the decoded parts of requests that arrived behind the one under way. Only its event loop uses it. */
final class PipelinedMessages {
    private static final int MAX_REQUESTS = 128;
    /** The approximate memory of a decoded head or chunk, beyond its bytes. */
    private static final int BYTES_PER_MESSAGE = 512;

    private final Queue<Object> messages = new ArrayDeque<>(0);
    private int requests;
    private long bytes;
    private boolean overrun;

    void add(Object message) {
        overrun |= message instanceof HttpRequest && ++requests > MAX_REQUESTS;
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

    /**
     * Returns whether the next request was dropped, in which case the connection must close after the one under way.
     */
    boolean nextWasDropped() {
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
