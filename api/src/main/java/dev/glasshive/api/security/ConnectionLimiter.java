package dev.glasshive.api.security;

import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import java.net.SocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds one port to {@code --max-connections}. A few connections beyond that are let in for a moment, so that their
 * callers can be told why.
 */
public final class ConnectionLimiter extends ChannelInboundHandlerAdapter {
    private static final int MAX_SURPLUS = 64;
    private static final long SURPLUS_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final int limit;
    private final Timers timers;
    private final Map<SocketAddress, Channel> admitted = new ConcurrentHashMap<>();
    private final Map<SocketAddress, Channel> surplus = new ConcurrentHashMap<>();

    public ConnectionLimiter(int limit, Timers timers) {
        this.limit = limit;
        this.timers = timers;
    }

    /** Makes the listening channel, with this limiter as the first handler of its accepted connections. */
    public ChannelFactory<ServerChannel> listener(Transport transport) {
        return () -> {
            ServerChannel listener = new ReflectiveChannelFactory<>(transport.serverChannel()).newChannel();
            listener.pipeline().addLast(this);
            return listener;
        };
    }

    /** Closes a connection at once, bypassing its pipeline, where HTTP/2 would wait for the open streams. */
    public static void drop(Channel connection) {
        connection.eventLoop().execute(() -> connection.unsafe().close(connection.newPromise()));
    }

    /** Closes the connection's output, and leaves its input open. */
    public static void endOutput(Channel connection) {
        SslHandler tls = connection.pipeline().get(SslHandler.class);
        if (tls != null) {
            tls.closeOutbound();
        } else {
            ((DuplexChannel) connection).shutdownOutput();
        }
    }

    /** Returns the refusal for a caller whose connection is over the limit, and otherwise null. */
    public @Nullable Refusal refusalOf(@Nullable SocketAddress caller) {
        return caller == null || surplus.isEmpty() || !surplus.containsKey(caller)
                ? null
                : Refusal.rejected("this port has --max-connections (" + limit + ") open; try again later");
    }

    /** Returns the caller's connection, or null if it has closed or is over the limit. */
    public @Nullable Channel connectionOf(@Nullable SocketAddress caller) {
        return caller == null ? null : admitted.get(caller);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object accepted) {
        Channel connection = (Channel) accepted;
        SocketAddress caller = connection.remoteAddress();
        boolean fits = admitted.size() < limit;
        if (caller == null || (!fits && surplus.size() >= MAX_SURPLUS)) {
            connection.unsafe().closeForcibly();
            return;
        }
        Map<SocketAddress, Channel> group = fits ? admitted : surplus;
        group.put(caller, connection);
        context.fireChannelRead(connection);
        connection.closeFuture().addListener(closed -> group.remove(caller, connection));
        if (!fits) {
            Timers.Alarm alarm = timers.after(SURPLUS_NANOS, () -> drop(connection));
            connection.closeFuture().addListener(closed -> alarm.cancel());
        }
    }
}
