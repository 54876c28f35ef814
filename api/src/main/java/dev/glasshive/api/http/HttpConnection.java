package dev.glasshive.api.http;

import dev.glasshive.api.http.ClientLimitHandler.Awaited;
import dev.glasshive.api.security.ConnectionLimiter;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.EventSink;
import dev.glasshive.time.Timers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.CodecException;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.netty.handler.timeout.IdleStateEvent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves one connection's requests, one at a time. It goes on reading while a request runs, so that it notices when the
 * caller leaves, and pauses only if a pipelined request arrives. It ignores an offer to upgrade to HTTP/2, as HTTP
 * allows. Only the connection's event loop uses it.
 */
final class HttpConnection extends ChannelInboundHandlerAdapter {
    /** The event that asks a connection to close once its reply is out. */
    static final Object CLOSE_WHEN_IDLE = new Object();

    private static final Logger LOG = LoggerFactory.getLogger(HttpConnection.class);

    /** A body up to this size shares its head's buffer. */
    private static final int SMALL_BODY_BYTES = 16 * 1024;

    private static final byte[] CONTINUE = "HTTP/1.1 100 Continue\r\n\r\n".getBytes(StandardCharsets.US_ASCII);

    /** Many clients read only once they have sent everything, so the rest of a refused body is read, for this long. */
    private static final long DISCARD_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final String[] CODES =
            IntStream.range(0, 600).mapToObj(Integer::toString).toArray(String[]::new);

    /** The caller's address is kept here, since a closed channel does not know it. */
    final @Nullable SocketAddress caller;

    final ClientLimitHandler clientLimits;

    private final HttpPort port;
    private final Channel channel;
    private final ConnectionLimiter.Usage usage;
    private final PipelinedMessages pipelined = new PipelinedMessages();
    private @Nullable HttpExchange current;
    private @Nullable RequestHandler handler;
    private Timers.@Nullable Alarm discardTimer;
    private boolean advancing;
    private boolean closing;
    private boolean lingering;

    HttpConnection(HttpPort port, Channel channel) {
        this.port = port;
        this.channel = channel;
        this.caller = channel.remoteAddress();
        this.clientLimits = new ClientLimitHandler(port, channel.eventLoop(), this::onClientTimeout, this::abort);
        this.usage = port.limiter.usageOf(caller);
    }

    EventExecutor loop() {
        return channel.eventLoop();
    }

    void setReading(boolean on) {
        channel.config().setAutoRead(on);
    }

    void drop() {
        ConnectionLimiter.drop(channel);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        clientLimits.decoded();
        if (lingering) {
            ReferenceCountUtil.release(message);
        } else if (!pipelined.isEmpty() || pipelined.nextWasDropped() || (current != null && current.received)) {
            pipelined.add(message);
            channel.config().setAutoRead(false);
        } else {
            handle(message);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        updateLimits();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        pipelined.release();
        cancelDiscardTimer();
        if (current != null && handler != null && !current.responded) {
            handler.broken(Refusal.callerLeft());
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        boolean serverIsBusy =
                current != null && (current.streamed ? channel.isWritable() : current.received && !current.responded);
        if (event == CLOSE_WHEN_IDLE) {
            closing = true;
            if (current == null || current.written) {
                channel.close();
            }
        } else if (event instanceof IdleStateEvent && !serverIsBusy) {
            channel.close();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (!(cause instanceof IOException || cause instanceof CodecException)) {
            LOG.error("a connection failed in an unforeseen way", cause);
        }
        channel.close();
    }

    void send(HttpExchange exchange, Reply reply, Runnable done) {
        if (exchange.responded) {
            reply.body().release();
            done.run();
            return;
        }
        exchange.responded = true;
        handler = null;
        if (port.metrics != null) {
            port.metrics.ended(
                    exchange.head().method().name(), exchange.startNanos, exchange.routeLabel, CODES[reply.status()]);
        }
        // A client that awaits "100 Continue" may or may not send its body after this reply, so the connection must
        // close.
        boolean bodyInDoubt = !exchange.received && HttpUtil.is100ContinueExpected(exchange.head());
        exchange.keepAlive &= !bodyInDoubt && !closing && !port.isDraining() && !pipelined.nextWasDropped();
        if (!exchange.received && channel.isActive()) {
            discardTimer = port.timers.after(DISCARD_NANOS, channel::close);
        }
        write(exchange, reply).addListener(write -> {
            done.run();
            exchange.written = true;
            clientLimits.await(Awaited.NOTHING);
            advance();
            updateLimits();
        });
        if (!exchange.written) {
            updateLimits();
        }
    }

    EventSink stream(HttpExchange exchange, String contentType) {
        return new StreamedReply(channel, () -> {
            if (exchange.responded) {
                channel.close();
                return;
            }
            exchange.responded = true;
            exchange.streamed = true;
            exchange.keepAlive = false;
            handler = null;
            StreamedReply.writeHead(channel, exchange, contentType);
        });
    }

    private void handle(Object message) {
        try {
            if (message instanceof HttpRequest head) {
                begin(head);
            }
            if (message instanceof HttpContent content && current != null) {
                read(current, content);
            }
        } finally {
            ReferenceCountUtil.release(message);
        }
    }

    private void begin(HttpRequest head) {
        HttpExchange exchange = open(head);
        Reply refusal = refusalOf(head);
        if (refusal != null) {
            refuseAndClose(exchange, refusal);
            return;
        }
        RequestHandler opened = port.routes.open(exchange);
        if (!exchange.responded) {
            handler = opened;
            if (HttpUtil.is100ContinueExpected(head)) {
                head.headers().remove(HttpHeaderNames.EXPECT);
                channel.writeAndFlush(Unpooled.wrappedBuffer(CONTINUE));
            }
        }
    }

    private HttpExchange open(HttpRequest head) {
        HttpExchange exchange = new HttpExchange(this, head);
        exchange.startNanos =
                port.metrics == null ? 0 : port.metrics.began(head.method().name());
        current = exchange;
        usage.began();
        clientLimits.await(Awaited.NOTHING);
        return exchange;
    }

    private static void refuseAndClose(HttpExchange exchange, Reply refusal) {
        exchange.received = true;
        exchange.keepAlive = false;
        exchange.respond(refusal);
    }

    /** Updates the bytes that the connection is charged for, and what it awaits from the client. */
    private void updateLimits() {
        if (!channel.isActive()) {
            return;
        }
        clientLimits.await(awaited());
        long held = pipelined.bytes() + (current == null ? 0 : current.heldBytes);
        try {
            clientLimits.hold(held);
        } catch (Refusal full) {
            abort(full);
        }
    }

    private Awaited awaited() {
        if (current == null) {
            return clientLimits.hasPartialHead() ? Awaited.HEAD : Awaited.NOTHING;
        }
        if (current.responded) {
            return current.written || current.streamed ? Awaited.NOTHING : Awaited.READING;
        }
        // The body of an inference is timed by its request's deadline instead.
        return handler instanceof SmallRequest && !current.received ? Awaited.BODY : Awaited.NOTHING;
    }

    private void onClientTimeout(Awaited awaited) {
        if (awaited == Awaited.READING) {
            ConnectionLimiter.drop(channel);
        } else if (awaited != Awaited.NOTHING) {
            abort(Refusal.tooSlow("the request did not arrive within " + port.limits.describeClientTimeout()));
        }
    }

    /** Refuses the request under way, even if its head is not whole, and reads no other. */
    private void abort(Refusal why) {
        closing = true;
        if (current == null) {
            refuseAndClose(open(new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/")), Reply.of(why));
        } else if (handler != null) {
            handler.broken(why);
        } else {
            ConnectionLimiter.drop(channel);
        }
    }

    private void read(HttpExchange exchange, HttpContent content) {
        Throwable malformed = content.decoderResult().cause();
        if (malformed == null && handler != null && content.content().isReadable()) {
            exchange.heldBytes +=
                    handler instanceof SmallRequest ? content.content().readableBytes() : 0;
            handler.content(content.content());
        }
        if (malformed == null && !(content instanceof LastHttpContent)) {
            if (exchange.responded) {
                port.discards.discarded(channel, content.content().readableBytes());
            }
            return;
        }
        exchange.received = true;
        exchange.keepAlive &= malformed == null;
        if (handler == null) {
            advance();
        } else if (malformed == null) {
            handler.bodyEnded();
        } else {
            handler.broken(
                    channel.isActive()
                            ? Refusal.invalid("the chunked body is malformed: " + malformed.getMessage())
                            : Refusal.callerLeft());
        }
    }

    /**
     * Moves to the next request once this one is read and answered. It loops, since pipelined replies can be immediate.
     */
    private void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (current != null && current.written && (current.received || closing)) {
                cancelDiscardTimer();
                if (!current.keepAlive || closing || !channel.isActive() || pipelined.nextWasDropped()) {
                    closeBehindReplies();
                    return;
                }
                current = null;
                usage.ended();
                while (!pipelined.isEmpty() && (current == null || !current.received)) {
                    handle(pipelined.remove());
                }
                if (pipelined.isEmpty() && !channel.config().isAutoRead()) {
                    channel.config().setAutoRead(true);
                }
            }
        } finally {
            advancing = false;
        }
    }

    /**
     * Closes the connection without losing replies. Closing a socket with unread input resets it, and drops the replies
     * in transit, so in that case it ends only the output and discards the input for a while.
     */
    private void closeBehindReplies() {
        boolean moreWasSent = !channel.config().isAutoRead() || pipelined.nextWasDropped();
        if (!moreWasSent || !channel.isActive()) {
            channel.close();
            return;
        }
        lingering = true;
        pipelined.release();
        discardTimer = port.timers.after(DISCARD_NANOS, channel::close);
        ConnectionLimiter.endOutput(channel);
        channel.config().setAutoRead(true);
    }

    private void cancelDiscardTimer() {
        if (discardTimer != null) {
            discardTimer.cancel();
            discardTimer = null;
        }
    }

    private @Nullable Reply refusalOf(HttpRequest head) {
        Refusal surplus = port.limiter.admit(usage);
        if (surplus != null) {
            return Reply.of(surplus);
        }
        Throwable cause = head.decoderResult().cause();
        if (cause instanceof TooLongHttpLineException) {
            return Reply.error(414, "the request line is longer than " + HttpPort.MAX_LINE_BYTES + " bytes");
        }
        if (cause instanceof TooLongHttpHeaderException) {
            return Reply.error(
                    431,
                    "the headers are longer than --max-header-size (" + Values.formatSize(port.limits.maxHeaderSize())
                            + "), or more than " + CountedHeaders.MAX_FIELDS);
        }
        if (cause != null) {
            return Reply.error(400, "not an HTTP request: " + Text.shorten(String.valueOf(cause.getMessage()), 200));
        }
        return head.protocolVersion().majorVersion() == 1
                ? null
                : Reply.error(505, "this port speaks HTTP/1.1; gRPC has a port of its own");
    }

    private ChannelFuture write(HttpExchange exchange, Reply reply) {
        ByteBuf body = reply.body();
        int size = exchange.wantsNoBody() ? 0 : body.readableBytes();
        boolean small = size <= SMALL_BODY_BYTES;
        ByteBuf head;
        try {
            head = ReplyHead.encode(channel.alloc(), exchange, reply, small ? size : 0);
            if (small) {
                head.writeBytes(body, size);
            }
        } catch (OutOfMemoryError e) {
            body.release();
            channel.close();
            return channel.newFailedFuture(e);
        }
        if (small) {
            body.release();
            return channel.writeAndFlush(head);
        }
        channel.write(head);
        return channel.writeAndFlush(body).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }
}
