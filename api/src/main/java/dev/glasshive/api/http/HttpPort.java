package dev.glasshive.api.http;

import dev.glasshive.api.security.ConnectionLimiter;
import dev.glasshive.api.security.PortSetup;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.timeout.IdleStateHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A listening port and its connections. */
public final class HttpPort {
    static final int MAX_LINE_BYTES = 8 * 1024;
    private static final int CHUNK_BYTES = 64 * 1024;

    final RequestHandler.Factory routes;
    final Timers timers;
    final ConnectionSettings limits;
    final BufferBudget budget;
    final ConnectionLimiter limiter;
    final DiscardPacer discards = new DiscardPacer();
    final @Nullable HttpMetrics metrics;

    private final Transport transport;
    private final ChannelGroup connections;
    private @Nullable Channel listener;
    private volatile boolean draining;

    /** {@code metrics} is null for a port whose requests are not counted. */
    public HttpPort(
            PortSetup setup, BufferBudget budget, RequestHandler.Factory routes, @Nullable HttpMetrics metrics) {
        this.transport = setup.transport();
        this.timers = setup.timers();
        this.limits = setup.limits();
        this.budget = budget;
        this.limiter = setup.newLimiter();
        this.routes = routes;
        this.metrics = metrics;
        this.connections = new DefaultChannelGroup(transport.loops().next());
    }

    /** Starts to listen, and returns the port's number. */
    public int listen(InetSocketAddress address, Optional<SslContext> tls) throws IOException {
        SslContext context = tls.orElse(null);
        ChannelFuture bound = new ServerBootstrap()
                .group(transport.loops())
                .channelFactory(limiter.listener(transport))
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        accept(channel, context);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new IOException("cannot bind", bound.cause());
        }
        listener = bound.channel();
        return ((InetSocketAddress) bound.channel().localAddress()).getPort();
    }

    /** Makes each later reply close its connection, so that clients move to another server. */
    public void drain() {
        draining = true;
    }

    /** Stops listening, and waits at most this long for replies to reach their readers. */
    public void close(Duration grace) {
        if (listener != null) {
            listener.close().awaitUninterruptibly();
        }
        connections.forEach(channel -> channel.pipeline().fireUserEventTriggered(HttpConnection.CLOSE_WHEN_IDLE));
        connections.newCloseFuture().awaitUninterruptibly(grace.toMillis());
        connections.close().awaitUninterruptibly();
    }

    boolean isDraining() {
        return draining;
    }

    private void accept(Channel channel, @Nullable SslContext tls) {
        connections.add(channel);
        if (tls != null) {
            channel.pipeline().addLast(tls.newHandler(channel.alloc()));
        }
        HttpDecoderConfig decoding = new HttpDecoderConfig()
                .setMaxInitialLineLength(MAX_LINE_BYTES)
                .setMaxHeaderSize(limits.maxHeaderSize())
                .setHeadersFactory(CountedHeaders.FACTORY)
                .setMaxChunkSize(CHUNK_BYTES);
        HttpConnection connection = new HttpConnection(this, channel);
        channel.pipeline()
                .addLast(
                        new IdleStateHandler(0, 0, limits.idleTimeout().toNanos(), TimeUnit.NANOSECONDS),
                        connection.clientLimits,
                        new HttpRequestDecoder(decoding),
                        connection);
    }
}
