package dev.glasshive.server.http;

import dev.glasshive.rpc.Transport;
import dev.glasshive.server.support.Timers;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.timeout.IdleStateHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A listening port and its connections. */
public final class HttpPort {
    static final int MAX_LINE_BYTES = 8 * 1024;
    static final int MAX_HEADER_BYTES = 32 * 1024;
    private static final int MAX_CONNECTIONS = 10_000;
    private static final int CHUNK_BYTES = 64 * 1024;

    /** Longer than the usual load balancers wait, so that they close first and never write to a closed socket. */
    private static final int IDLE_SECONDS = 620;

    final Function<HttpExchange, RequestHandler> routes;
    final Timers timers;

    private final BiConsumer<String, String> counter;
    private final Transport transport;
    private final ChannelGroup connections;
    private @Nullable Channel listener;
    private volatile boolean draining;

    /** The counter is told each reply's route and status before it is sent. */
    public HttpPort(
            Transport transport,
            Timers timers,
            Function<HttpExchange, RequestHandler> routes,
            BiConsumer<String, String> counter) {
        this.transport = transport;
        this.timers = timers;
        this.routes = routes;
        this.counter = counter;
        this.connections = new DefaultChannelGroup(transport.loops().next());
    }

    /** Starts to listen, and returns the port's number. */
    public int listen(InetSocketAddress address, Optional<SslContextBuilder> tls) throws IOException {
        SslContext context = tls.isPresent() ? tls.get().build() : null;
        ChannelFuture bound = new ServerBootstrap()
                .group(transport.loops())
                .channel(transport.serverChannel())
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

    /** From now on each reply ends its connection, so that clients move to another server. */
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

    void count(String route, String code) {
        counter.accept(route, code);
    }

    private void accept(Channel channel, @Nullable SslContext tls) {
        if (connections.size() >= MAX_CONNECTIONS) {
            channel.close();
            return;
        }
        connections.add(channel);
        if (tls != null) {
            channel.pipeline().addLast(tls.newHandler(channel.alloc()));
        }
        HttpDecoderConfig limits = new HttpDecoderConfig()
                .setMaxInitialLineLength(MAX_LINE_BYTES)
                .setMaxHeaderSize(MAX_HEADER_BYTES)
                .setMaxChunkSize(CHUNK_BYTES);
        channel.pipeline()
                .addLast(
                        new IdleStateHandler(0, 0, IDLE_SECONDS),
                        new HttpServerCodec(limits),
                        new HttpConnection(this, channel));
    }
}
