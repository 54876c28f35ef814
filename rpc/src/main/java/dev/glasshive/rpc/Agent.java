package dev.glasshive.rpc;

import dev.glasshive.time.Timers;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.unix.DomainSocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** One process's end of its calls: it serves methods, calls peers, and measures both. */
public final class Agent implements AutoCloseable {
    private static final int MAX_METHOD = 255;
    private static final int MAX_CONNECTIONS = 16_384;
    private static final int CONNECTIONS_PER_PEER = 8;
    private static final int CONNECT_TIMEOUT_MILLIS = 10_000;
    private static final int LARGEST_READ = 1 << 20;

    final AgentSettings settings;
    final Timers clock;
    final AgentStats stats;
    final Map<Integer, Handler> handlers = new ConcurrentHashMap<>();
    final Map<Integer, AsyncHandler> asyncHandlers = new ConcurrentHashMap<>();

    final Set<Integer> quickMethods = ConcurrentHashMap.newKeySet();
    final Set<Integer> slotlessMethods = ConcurrentHashMap.newKeySet();
    final ComputeSlots slots;

    private final Transport transport;
    private final RpcMetrics metrics;
    private final ChannelGroup channels;
    private volatile @Nullable Credentials credentials;

    /** Runs on a compute slot, and may block. */
    public interface Handler {
        Message handle(IncomingCall call) throws Exception;
    }

    /** Runs on an event loop, and must not block. Its future is cancelled if the call is. */
    public interface AsyncHandler {
        CompletableFuture<Message> handle(IncomingCall call) throws Exception;
    }

    public Agent(AgentSettings settings, Transport transport, Timers clock, RpcMetrics metrics) {
        this.settings = settings;
        this.transport = transport;
        this.clock = clock;
        this.metrics = metrics;
        this.stats = metrics.open(settings);
        this.channels = new DefaultChannelGroup(transport.loops().next(), true);
        this.slots = new ComputeSlots(settings.threads());
    }

    /** Makes both ends of every later connection prove these credentials. */
    public Agent require(Credentials required) {
        credentials = required;
        return this;
    }

    public Agent handle(int method, Handler handler) {
        if (settings.threads() == 0) {
            throw new IllegalStateException("a sync handler needs a compute slot, and this agent has none");
        }
        handlers.put(checkFree(method), handler);
        return this;
    }

    /** As {@link #handle}, for calls that should take less than a millisecond. See {@link Transport#lending}. */
    public Agent handleQuick(int method, Handler handler) {
        handle(method, handler);
        quickMethods.add(method);
        return this;
    }

    /** As {@link #handle}, for calls that start at once, each on a thread beside the slots. The caller limits them. */
    public Agent handleWithoutSlot(int method, Handler handler) {
        handle(method, handler);
        slotlessMethods.add(method);
        return this;
    }

    public Agent handleAsync(int method, AsyncHandler handler) {
        asyncHandlers.put(checkFree(method), handler);
        return this;
    }

    /** Starts to serve at a {@link UnixDomainSocketAddress} or a TCP address, and returns it with its port. */
    public SocketAddress listen(SocketAddress address) throws IOException {
        ChannelFuture bound = new ServerBootstrap()
                .group(transport.loops())
                .channel(transport.serverChannel(address))
                .childHandler(initializer(channel -> {
                    // An agent without handlers is still starting, and should look absent to its callers, not broken.
                    if (handlers.isEmpty() && asyncHandlers.isEmpty()) {
                        channel.close();
                    }
                    secure(channel, true);
                    return new ServerConnection(this, channel);
                }))
                .bind(transport.nativeForm(address))
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new IOException("cannot listen on " + address + ": " + bound.cause(), bound.cause());
        }
        channels.add(bound.channel());
        return address instanceof InetSocketAddress ? bound.channel().localAddress() : address;
    }

    /** Connects to an agent, which the metrics call {@code name}. The future fails with an {@link RpcException}. */
    public CompletableFuture<Peer> connect(String name, SocketAddress address) {
        return connect(name, address, CONNECTIONS_PER_PEER);
    }

    /** As {@link #connect(String, SocketAddress)}, on at most so many of the event loops. */
    public CompletableFuture<Peer> connect(String name, SocketAddress address, int mostConnections) {
        Peer peer = new Peer(this, traffic(name));
        CompletableFuture<?>[] connections = StreamSupport.stream(
                        transport.loops().spliterator(), false)
                .limit(mostConnections)
                .map(loop -> connect(peer, (EventLoop) loop, address))
                .toArray(CompletableFuture<?>[]::new);
        return CompletableFuture.allOf(connections).thenApply(connected -> peer);
    }

    /** The agent's load at one moment. The slot wait is a mean since the start; its histogram shows changes. */
    public Map<String, Number> getMetrics() {
        AgentStats.Reading now = stats.read();
        Map<String, Number> figures = new LinkedHashMap<>();
        figures.put("agent.thread_pool_size", now.threads());
        figures.put("agent.num_idle_threads", now.idleThreads());
        figures.put("agent.client_active_calls", now.clientCalls());
        figures.put("agent.server_active_calls", now.serverCalls());
        figures.put("agent.server_active_async_calls", now.asyncCalls());
        figures.put("agent.slot_average_wait_time_us", now.averageWaitMicros());
        return Collections.unmodifiableMap(figures);
    }

    /** The calls that wait for a compute slot. */
    public int queuedCalls() {
        return slots.waiting();
    }

    /** Closes every connection, which ends its calls. */
    @Override
    public void close() {
        channels.close().awaitUninterruptibly();
        slots.shutdown();
    }

    RpcMetrics.Traffic traffic(String peer) {
        return metrics.traffic(settings.name(), peer);
    }

    private CompletableFuture<Boolean> connect(Peer peer, EventLoop loop, SocketAddress address) {
        CompletableFuture<Boolean> reached = new CompletableFuture<>();
        CompletableFuture<CompletableFuture<Boolean>> proved = new CompletableFuture<>();
        new Bootstrap()
                .group(loop)
                .channel(transport.clientChannel(address))
                .option(
                        ChannelOption.CONNECT_TIMEOUT_MILLIS,
                        credentials == null
                                ? CONNECT_TIMEOUT_MILLIS
                                : (int) TimeUnit.NANOSECONDS.toMillis(Handshake.TIMEOUT_NANOS))
                .handler(initializer(channel -> {
                    proved.complete(secure(channel, false));
                    ClientConnection connection = new ClientConnection(this, channel, peer);
                    peer.add(connection);
                    return connection;
                }))
                .connect(transport.nativeForm(address))
                .addListener(attempt -> {
                    if (attempt.isSuccess()) {
                        // This completes after the loop's present turn, in which the HELLO frame is written.
                        loop.execute(() -> reached.complete(true));
                    } else {
                        reached.completeExceptionally(attempt.cause());
                    }
                });
        return reached.thenCompose(open -> proved.join()).exceptionallyCompose(failure -> {
            peer.close();
            peer.traffic.ended(RpcException.Reason.DISCONNECTED);
            return CompletableFuture.failedFuture(new RpcException(
                    RpcException.Reason.DISCONNECTED, "cannot connect to " + peer.name() + ": " + failure.getCause()));
        });
    }

    private CompletableFuture<Boolean> secure(Channel channel, boolean serving) {
        Credentials required = credentials;
        return required == null
                ? CompletableFuture.completedFuture(true)
                : Handshake.addTo(channel, required, clock, serving);
    }

    private ChannelInitializer<Channel> initializer(Function<Channel, Connection> connection) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.config().setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(2048, 2048, LARGEST_READ));
                // TCP's buffer grows by itself. A Unix socket's does not, and would need several turns to pass an
                // image.
                if (channel instanceof DomainSocketChannel) {
                    channel.config().setOption(ChannelOption.SO_SNDBUF, LARGEST_READ);
                }
                channel.pipeline().addLast(connection.apply(channel));
                channels.add(channel);
                if (channels.size() > MAX_CONNECTIONS) {
                    channel.close();
                }
            }
        };
    }

    private int checkFree(int method) {
        if (method < 0 || method > MAX_METHOD || handlers.containsKey(method) || asyncHandlers.containsKey(method)) {
            throw new IllegalArgumentException("method " + method + " is taken, or is not from 0 to " + MAX_METHOD);
        }
        return method;
    }
}
