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

/** A reply whose length is not known in advance. The connection closes after it. */
final class StreamedReply implements EventSink {
    /** By default the kernel would buffer megabytes for a slow reader, which would hide the reader's backlog. */
    private static final int SEND_BUFFER_BYTES = 64 * 1024;

    private final Channel channel;
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
    private final Runnable begin;
    private boolean begun;

    /**
     * {@code begin} writes the head. It runs only with the first task or write, so a client that has received the head
     * can rely on its stream being registered.
     */
    StreamedReply(Channel channel, Runnable begin) {
        this.channel = channel;
        this.begin = begin;
        channel.closeFuture().addListener(done -> closed.complete(true));
    }

    /** Writes the head, and adds Netty's encoder to the pipeline to frame the body. */
    static void writeHead(Channel channel, HttpExchange exchange, String contentType) {
        HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
        head.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, contentType)
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE)
                .set(HttpHeaderNames.CACHE_CONTROL, HttpHeaderValues.NO_STORE)
                // Without this header, nginx would buffer the events.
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
