package dev.glasshive.rpc;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** A process's event loops, and the kinds of socket that go with them. */
public final class Transport implements AutoCloseable {
    private final EventLoopGroup loops;
    private final boolean epoll;

    private Transport(EventLoopGroup loops, boolean epoll) {
        this.loops = loops;
        this.epoll = epoll;
        loops.forEach(CurrentLoop::register);
    }

    /** Starts the event loops, on the native transport where there is one. */
    public static Transport start(int threads, ThreadFactory factory) {
        return new Transport(
                new MultiThreadIoEventLoopGroup(threads, factory, handler(Epoll.isAvailable())), Epoll.isAvailable());
    }

    /** As {@link #start}, with loops that lend their threads to quick tasks; see {@link CurrentLoop#lend}. */
    public static Transport lending(int threads, ThreadFactory factory) {
        return lending(threads, factory, Epoll.isAvailable());
    }

    static Transport lending(int threads, ThreadFactory factory, boolean epoll) {
        EventLoopGroup loops = new MultiThreadIoEventLoopGroup(threads, factory, handler(epoll)) {
            @Override
            protected IoEventLoop newChild(Executor executor, IoHandlerFactory handler, Object... unused) {
                return new LendingLoop(this, executor, handler, factory);
            }
        };
        return new Transport(loops, epoll);
    }

    public EventLoopGroup loops() {
        return loops;
    }

    /** Does the set-up that the first connection would otherwise wait for. */
    public void warmUp() {
        Channel unused = new ReflectiveChannelFactory<>(serverChannel()).newChannel();
        unused.alloc().ioBuffer().release();
        unused.unsafe().closeForcibly();
    }

    /** The class of a listening TCP socket. */
    public Class<? extends ServerChannel> serverChannel() {
        return epoll ? EpollServerSocketChannel.class : NioServerSocketChannel.class;
    }

    @Override
    public void close() {
        loops.shutdownGracefully(0, 2, TimeUnit.SECONDS).awaitUninterruptibly(3, TimeUnit.SECONDS);
    }

    Class<? extends ServerChannel> serverChannel(SocketAddress address) {
        if (address instanceof UnixDomainSocketAddress) {
            return epoll ? EpollServerDomainSocketChannel.class : NioServerDomainSocketChannel.class;
        }
        return serverChannel();
    }

    public Class<? extends Channel> clientChannel(SocketAddress address) {
        if (address instanceof UnixDomainSocketAddress) {
            return epoll ? EpollDomainSocketChannel.class : NioDomainSocketChannel.class;
        }
        return epoll ? EpollSocketChannel.class : NioSocketChannel.class;
    }

    SocketAddress nativeForm(SocketAddress address) {
        return epoll && address instanceof UnixDomainSocketAddress unix
                ? new DomainSocketAddress(unix.getPath().toString())
                : address;
    }

    private static IoHandlerFactory handler(boolean epoll) {
        return epoll ? EpollIoHandler.newFactory() : NioIoHandler.newFactory();
    }
}
