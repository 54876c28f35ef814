package dev.glasshive.api.http;

import dev.glasshive.core.tenant.event.EventSink;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;

/** A reply without an end that is known beforehand. It is its connection's last. */
final class StreamedReply implements EventSink {
    /** The system would buffer megabytes for a slow reader, and hide its backlog. */
    private static final int SEND_BUFFER_BYTES = 64 * 1024;

    private final Channel channel;
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
    private final Runnable begin;
    private boolean begun;

    /** {@code begin} writes the head. It goes with the first bytes, so that a reader who has it finds everything in place. */
    StreamedReply(Channel channel, Runnable begin) {
        this.channel = channel;
        this.begin = begin;
        channel.closeFuture().addListener(done -> closed.complete(true));
    }

    /** From here on Netty's encoder frames the connection's output. */
    static void writeHead(Channel channel, HttpExchange exchange, String contentType) {
        HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
        head.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, contentType)
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE)
                .set(HttpHeaderNames.CACHE_CONTROL, HttpHeaderValues.NO_STORE)
                // Or else nginx would hold the events back.
                .set("X-Accel-Buffering", "no");
        for (int i = 0; i < exchange.replyHeaders.size(); i += 2) {
            head.headers().add(exchange.replyHeaders.get(i), exchange.replyHeaders.get(i + 1));
        }
        HttpUtil.setTransferEncodingChunked(
                head, exchange.head().protocolVersion().isKeepAliveDefault());
        channel.pipeline().addLast(new HttpResponseEncoder() {
            @Override
            protected boolean isContentAlwaysEmpty(HttpResponse response) {
                return exchange.wantsNoBody();
            }
        });
        channel.write(head);
    }

    @Override
    public void execute(Runnable task) {
        try {
            channel.eventLoop().execute(() -> {
                task.run();
                if (!begun && channel.isActive()) {
                    beginOnce();
                    channel.flush();
                }
            });
        } catch (RejectedExecutionException e) {
            // The server has stopped, and the connection with it.
            closed.complete(true);
        }
    }

    @Override
    public void write(byte[] bytes, Runnable sent) {
        beginOnce();
        channel.writeAndFlush(new DefaultHttpContent(Unpooled.wrappedBuffer(bytes)))
                .addListener(write -> {
                    if (write.isSuccess()) {
                        sent.run();
                    } else {
                        abort();
                    }
                });
    }

    @Override
    public void end() {
        beginOnce();
        channel.writeAndFlush(LastHttpContent.EMPTY_LAST_CONTENT).addListener(ChannelFutureListener.CLOSE);
    }

    @Override
    public void abort() {
        channel.close();
    }

    @Override
    public CompletableFuture<?> closed() {
        return closed;
    }

    private void beginOnce() {
        if (!begun) {
            begun = true;
            if (channel.isActive()) {
                channel.config().setOption(ChannelOption.SO_SNDBUF, SEND_BUFFER_BYTES);
            }
            begin.run();
        }
    }
}
