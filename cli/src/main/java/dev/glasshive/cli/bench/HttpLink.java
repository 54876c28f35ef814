package dev.glasshive.cli.bench;

import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Values;
import dev.glasshive.rpc.Transport;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** One HTTP/1.1 connection with one request at a time. It connects when it is first needed, and again if it was closed. */
final class HttpLink {
    private static final int MAX_REPLY_BYTES = 1 << 30;

    private final URI server;
    private final Optional<String> authorization;
    private final Duration timeout;
    private final EventLoop loop;
    private final Bootstrap bootstrap;

    // Only the event loop uses these.
    private @Nullable Channel channel;
    private CompletableFuture<Answer> pending = new CompletableFuture<>();
    private boolean wantsBody;

    /** The body of a success is empty unless it was asked for. */
    @SuppressWarnings("ArrayRecordComponent")
    record Answer(int status, @Nullable String outcome, byte[] body) {}

    HttpLink(
            URI server,
            @Nullable SSLContext tls,
            Optional<String> authorization,
            Transport transport,
            EventLoop loop,
            Duration timeout) {
        this.authorization = authorization;
        this.server = server;
        this.timeout = timeout;
        this.loop = loop;
        InetSocketAddress address = addressOf(server);
        this.bootstrap = new Bootstrap()
                .group(loop)
                .channel(transport.clientChannel(address))
                .remoteAddress(address)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel fresh) {
                        if (tls != null) {
                            fresh.pipeline().addLast(new SslHandler(engine(tls, address)));
                        }
                        fresh.pipeline()
                                .addLast(
                                        new HttpClientCodec(),
                                        new HttpObjectAggregator(MAX_REPLY_BYTES),
                                        new Replies());
                    }
                });
    }

    static InetSocketAddress addressOf(URI server) {
        return new InetSocketAddress(
                server.getHost(),
                server.getPort() >= 0 ? server.getPort() : server.getScheme().equals("https") ? 443 : 80);
    }

    /** Sends a POST, or a GET if there is no body. Call this on the event loop. */
    CompletableFuture<Answer> send(String path, byte @Nullable [] body, boolean keepBody) {
        FullHttpRequest request = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1,
                body == null ? HttpMethod.GET : HttpMethod.POST,
                server.getRawPath() + path,
                body == null ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(body));
        request.headers().set(HttpHeaderNames.HOST, server.getRawAuthority());
        authorization.ifPresent(value -> request.headers().set(HttpHeaderNames.AUTHORIZATION, value));
        if (body != null) {
            request.headers()
                    .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
                    .setInt(HttpHeaderNames.CONTENT_LENGTH, body.length);
        }
        CompletableFuture<Answer> answer = new CompletableFuture<>();
        pending = answer;
        wantsBody = keepBody;
        Future<?> alarm = loop.schedule(
                () -> fail(new IOException("no reply within " + Values.formatDuration(timeout) + " (--timeout)")),
                timeout.toNanos(),
                TimeUnit.NANOSECONDS);
        if (channel != null && channel.isActive()) {
            channel.writeAndFlush(request);
        } else {
            ChannelFuture connecting = bootstrap.connect();
            channel = connecting.channel();
            connecting.addListener(done -> {
                if (done.isSuccess()) {
                    connecting.channel().writeAndFlush(request);
                } else {
                    answer.completeExceptionally(done.cause());
                }
            });
        }
        return answer.whenComplete((reply, failure) -> alarm.cancel(false));
    }

    private void fail(Throwable why) {
        forget();
        pending.completeExceptionally(why);
    }

    private void forget() {
        Channel old = channel;
        channel = null;
        if (old != null) {
            old.close();
        }
    }

    private static SSLEngine engine(SSLContext tls, InetSocketAddress address) {
        SSLEngine engine = tls.createSSLEngine(address.getHostString(), address.getPort());
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setSSLParameters(parameters);
        return engine;
    }

    private final class Replies extends SimpleChannelInboundHandler<FullHttpResponse> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpResponse reply) {
            if (context.channel() != channel) {
                return;
            }
            if (reply.decoderResult().isFailure()) {
                fail(new IOException("the reply is not HTTP; for a gRPC port give --grpc"));
                return;
            }
            if (!HttpUtil.isKeepAlive(reply)) {
                forget();
            }
            int status = reply.status().code();
            pending.complete(new Answer(
                    status,
                    reply.headers().get(InferenceService.OUTCOME_HEADER),
                    wantsBody || status != 200 ? ByteBufUtil.getBytes(reply.content()) : new byte[0]));
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            exceptionCaught(context, new IOException("the server closed the connection"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (context.channel() == channel) {
                fail(cause);
            }
        }
    }
}
