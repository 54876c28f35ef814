package dev.glasshive.rpc;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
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
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** A process's event loops, and the kinds of socket that go with them. */
public record Transport(EventLoopGroup loops, boolean epoll) implements AutoCloseable {
    /** On the native transport where there is one. */
    public static Transport start(int threads, ThreadFactory factory) {
        return Epoll.isAvailable()
                ? new Transport(new MultiThreadIoEventLoopGroup(threads, factory, EpollIoHandler.newFactory()), true)
                : portable(threads, factory);
    }

    /** On the JDK's sockets, which need no library unpacked. */
    public static Transport portable(int threads, ThreadFactory factory) {
        return new Transport(new MultiThreadIoEventLoopGroup(threads, factory, NioIoHandler.newFactory()), false);
    }

    /** For TCP. */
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

    Class<? extends Channel> clientChannel(SocketAddress address) {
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
}
