package dev.glasshive.api.security;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MaxMessagesRecvByteBufAllocator;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import java.net.SocketAddress;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Holds one port to {@code --max-connections}, and to its part of the file descriptors. A few surplus connections are
 * let in for a moment. One that sends a request takes the place of an idle connection, or is told why there is none.
 */
public final class ConnectionLimiter extends ChannelInboundHandlerAdapter {
    private static final long SURPLUS_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** A request often arrives with its connection, and must be read before a flood pushes that connection out. */
    private static final long LAST_CHANCE_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    /** A connection that had a request more recently than this is likely to be sending its next. */
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A new connection costs its event loop far more than a request, so a flood of them must not fill whole turns. */
    private static final int ACCEPTS_PER_TURN = 2;

    private final int limit;
    private final DescriptorBudget descriptors;
    private final Timers timers;
    private final Map<SocketAddress, Usage> connections = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final Set<Usage> admitted = new LinkedHashSet<>();

    /** The oldest first. */
    @GuardedBy("this")
    private final Set<Usage> surplus = new LinkedHashSet<>();

    /** Surplus connections that newer ones have pushed out, and that have {@link #LAST_CHANCE_NANOS} left. */
    @GuardedBy("this")
    private final Set<Usage> pushedOut = new HashSet<>();

    /** The connections that are being dropped, and whose descriptors are not free yet. */
    @GuardedBy("this")
    private int closing;

    @GuardedBy("this")
    private @Nullable Channel listener;

    /** One connection, and whether it has requests. */
    public final class Usage {
        private final @Nullable Channel channel;
        private final AtomicInteger requests = new AtomicInteger();
        private volatile boolean isAdmitted;
        private volatile Timers.Alarm expiry = () -> {};
        private volatile boolean wasUsed;
        private volatile long idleSince = timers.nanoTime();

        private Usage(@Nullable Channel channel) {
            this.channel = channel;
        }

        /** Null if the connection had closed when it was looked up. */
        public @Nullable Channel channel() {
            return channel;
        }

        public void began() {
            requests.incrementAndGet();
        }

        public void ended() {
            idleSince = timers.nanoTime();
            wasUsed = true;
            requests.decrementAndGet();
        }

        private boolean goesBefore(Usage other) {
            return wasUsed == other.wasUsed ? idleSince - other.idleSince < 0 : other.wasUsed;
        }

        private boolean isIdle(long now) {
            return requests.get() == 0 && (!wasUsed || now - idleSince >= IDLE_NANOS);
        }
    }

    ConnectionLimiter(int limit, DescriptorBudget descriptors, Timers timers) {
        this.limit = limit;
        this.descriptors = descriptors;
        this.timers = timers;
    }

    /** Makes the listening channel, with this limiter as the first handler of its accepted connections. */
    public ChannelFactory<ServerChannel> listener(Transport transport) {
        return () -> {
            ServerChannel listener = new ReflectiveChannelFactory<>(transport.serverChannel()).newChannel();
            listener.pipeline().addLast(this);
            listener.config()
                    .<MaxMessagesRecvByteBufAllocator>getRecvByteBufAllocator()
                    .maxMessagesPerRead(ACCEPTS_PER_TURN);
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

    public Usage usageOf(@Nullable SocketAddress caller) {
        Usage usage = caller == null ? null : connections.get(caller);
        return usage == null ? new Usage(null) : usage;
    }

    /** Returns null if the connection may send requests, and otherwise their refusal. */
    public @Nullable Refusal admit(Usage connection) {
        return connection.isAdmitted || connection.channel == null ? null : promote(connection);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object accepted) {
        Channel channel = (Channel) accepted;
        SocketAddress caller = channel.remoteAddress();
        if (caller == null) {
            channel.unsafe().closeForcibly();
            return;
        }
        Usage connection = new Usage(channel);
        connections.put(caller, connection);
        enter(connection, context.channel());
        context.fireChannelRead(channel);
        channel.closeFuture().addListener(closed -> {
            connections.remove(caller, connection);
            connection.expiry.cancel();
            leave(connection);
        });
    }

    private synchronized void enter(Usage connection, Channel acceptor) {
        listener = acceptor;
        if (takePlace()) {
            connection.isAdmitted = admitted.add(connection);
            return;
        }
        if (surplus.size() >= descriptors.surplusEach()) {
            pushOut(surplus.iterator().next());
        }
        surplus.add(connection);
        connection.expiry = timers.after(SURPLUS_NANOS, () -> pushOut(connection));
        if (closing >= descriptors.surplusEach()) {
            // Further connections wait in the kernel, where they take no descriptor.
            acceptor.config().setAutoRead(false);
        }
    }

    private synchronized void leave(Usage connection) {
        if (admitted.remove(connection)) {
            descriptors.release(admitted.size());
        } else if (!surplus.remove(connection)) {
            pushedOut.remove(connection);
            endClosing();
        }
    }

    @GuardedBy("this")
    private void endClosing() {
        if (--closing == 0) {
            requireNonNull(listener).config().setAutoRead(true);
        }
    }

    private synchronized @Nullable Refusal promote(Usage connection) {
        if (connection.isAdmitted) {
            return null;
        }
        if ((surplus.contains(connection) || pushedOut.contains(connection)) && (takePlace() || dropLongestIdle())) {
            connection.expiry.cancel();
            connection.isAdmitted = admitted.add(connection);
            if (!surplus.remove(connection) && pushedOut.remove(connection)) {
                endClosing();
            }
            return null;
        }
        return Refusal.rejected(
                admitted.size() >= limit
                        ? "this port has --max-connections (" + limit + ") open; try again later"
                        : descriptors.describeShortage() + "; try again later");
    }

    @GuardedBy("this")
    private boolean takePlace() {
        return admitted.size() < limit && descriptors.tryTake(admitted.size());
    }

    /** One that never had a request goes first. Its place is not given back, since the caller takes it. */
    @GuardedBy("this")
    private boolean dropLongestIdle() {
        long now = timers.nanoTime();
        Usage victim = null;
        for (Usage other : admitted) {
            if (other.isIdle(now) && (victim == null || other.goesBefore(victim))) {
                victim = other;
            }
        }
        if (victim == null) {
            return false;
        }
        admitted.remove(victim);
        closing++;
        drop(requireNonNull(victim.channel));
        return true;
    }

    private synchronized void pushOut(Usage connection) {
        if (surplus.remove(connection)) {
            pushedOut.add(connection);
            closing++;
            // On its own loop, so that the loop has read from it by then, however busy it is.
            requireNonNull(connection.channel)
                    .eventLoop()
                    .schedule(() -> dropIfPushedOut(connection), LAST_CHANCE_NANOS, TimeUnit.NANOSECONDS);
        }
    }

    private synchronized void dropIfPushedOut(Usage connection) {
        if (pushedOut.remove(connection)) {
            drop(requireNonNull(connection.channel));
        }
    }
}
