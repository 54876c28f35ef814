package dev.glasshive.api.http;

import dev.glasshive.api.security.ConnectionLimiter;
import dev.glasshive.common.Text;
import dev.glasshive.common.Timers;
import dev.glasshive.common.Values;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.EventSink;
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
 * One connection's requests, one at a time. It goes on reading while a request runs, so as to see the caller leave, and
 * stops only if a further request arrives early. An offer to upgrade to HTTP/2 is passed over, as HTTP allows.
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

    /** Noted at once, since a closed channel no longer knows it. */
    final @Nullable SocketAddress caller;

    final ClientLimitHandler watch;

    private final HttpPort port;
    private final Channel channel;
    private final PipelinedMessages early = new PipelinedMessages();
    private @Nullable HttpExchange current;
    private @Nullable RequestHandler handler;
    private Timers.@Nullable Alarm discardLimit;
    private boolean advancing;
    private boolean closing;
    private boolean lingering;

    HttpConnection(HttpPort port, Channel channel) {
        this.port = port;
        this.channel = channel;
        this.caller = channel.remoteAddress();
        this.watch = new ClientLimitHandler(port, channel.eventLoop(), this::giveUp);
    }

    EventExecutor loop() {
        return channel.eventLoop();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        watch.decoded();
        if (lingering) {
            ReferenceCountUtil.release(message);
        } else if (!early.isEmpty() || early.hasOnlyDroppedLeft() || (current != null && current.received)) {
            early.add(message);
            channel.config().setAutoRead(false);
        } else {
            handle(message);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        review();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        early.release();
        cancelDiscardLimit();
        if (current != null && handler != null && !current.responded) {
            handler.broken(Refusal.callerLeft());
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        boolean ourTurn =
                current != null && (current.streamed ? channel.isWritable() : current.received && !current.responded);
        if (event == CLOSE_WHEN_IDLE) {
            closing = true;
            if (current == null || current.written) {
                channel.close();
            }
        } else if (event instanceof IdleStateEvent && !ourTurn) {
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
                    exchange.head().method().name(), exchange.began, exchange.routeLabel, CODES[reply.status()]);
        }
        // A client that is waiting for leave to send its body may now send it or not, so nothing can follow it.
        boolean bodyInDoubt = !exchange.received && HttpUtil.is100ContinueExpected(exchange.head());
        exchange.keepAlive &= !bodyInDoubt && !closing && !port.isDraining() && !early.hasOnlyDroppedLeft();
        if (!exchange.received && channel.isActive()) {
            discardLimit = port.timers.after(DISCARD_NANOS, channel::close);
        }
        write(exchange, reply).addListener(write -> {
            done.run();
            exchange.written = true;
            watch.await(ClientLimitHandler.Debt.NOTHING);
            advance();
            review();
        });
        if (!exchange.written) {
            review();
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
        exchange.began =
                port.metrics == null ? 0 : port.metrics.began(head.method().name());
        current = exchange;
        watch.await(ClientLimitHandler.Debt.NOTHING);
        return exchange;
    }

    private static void refuseAndClose(HttpExchange exchange, Reply refusal) {
        exchange.received = true;
        exchange.keepAlive = false;
        exchange.respond(refusal);
    }

    /** Tells the watch what the connection holds and waits for now. */
    private void review() {
        if (!channel.isActive()) {
            return;
        }
        watch.await(debt());
        long held = early.bytes() + (current == null ? 0 : current.heldBytes);
        try {
            watch.hold(held);
        } catch (Refusal full) {
            breakOff(full);
        }
    }

    private ClientLimitHandler.Debt debt() {
        if (current == null) {
            return watch.hasPartialHead() ? ClientLimitHandler.Debt.HEAD : ClientLimitHandler.Debt.NOTHING;
        }
        if (current.responded) {
            return current.written || current.streamed
                    ? ClientLimitHandler.Debt.NOTHING
                    : ClientLimitHandler.Debt.READING;
        }
        // The body of an inference has its request's deadline.
        return handler instanceof SmallRequest && !current.received
                ? ClientLimitHandler.Debt.BODY
                : ClientLimitHandler.Debt.NOTHING;
    }

    private void giveUp(ClientLimitHandler.Debt debt) {
        if (debt == ClientLimitHandler.Debt.READING) {
            ConnectionLimiter.drop(channel);
        } else if (debt != ClientLimitHandler.Debt.NOTHING) {
            breakOff(Refusal.tooSlow("the request did not arrive within " + port.limits.describeClientTimeout()));
        }
    }

    /** Refuses the request under way, even if its head is not whole, and reads no other. */
    private void breakOff(Refusal why) {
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

    /** Moves on once a request is both read and answered. A loop, since pipelined replies can be immediate. */
    private void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (current != null && current.written && (current.received || closing)) {
                cancelDiscardLimit();
                if (!current.keepAlive || closing || !channel.isActive() || early.hasOnlyDroppedLeft()) {
                    closeBehindReplies();
                    return;
                }
                current = null;
                while (!early.isEmpty() && (current == null || !current.received)) {
                    handle(early.remove());
                }
                if (early.isEmpty() && !channel.config().isAutoRead()) {
                    channel.config().setAutoRead(true);
                }
            }
        } finally {
            advancing = false;
        }
    }

    /** A socket that is closed with input unread is reset, which would drop the replies that are still on their way. */
    private void closeBehindReplies() {
        boolean moreWasSent = !channel.config().isAutoRead() || early.hasOnlyDroppedLeft();
        if (!moreWasSent || !channel.isActive()) {
            channel.close();
            return;
        }
        lingering = true;
        early.release();
        discardLimit = port.timers.after(DISCARD_NANOS, channel::close);
        ConnectionLimiter.endOutput(channel);
        channel.config().setAutoRead(true);
    }

    private void cancelDiscardLimit() {
        if (discardLimit != null) {
            discardLimit.cancel();
            discardLimit = null;
        }
    }

    private @Nullable Reply refusalOf(HttpRequest head) {
        Refusal surplus = port.door.refusalOf(caller);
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
