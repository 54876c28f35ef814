package dev.glasshive.rpc;

import dev.glasshive.time.Timers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;

/**
 * Has both ends of a connection prove the secret before any frame is read. The server sends a challenge; the client sends
 * one of its own, and its proof; the server sends its proof. Each proof covers both challenges and the server's certificate.
 */
final class Handshake extends ByteToMessageDecoder {
    static final long TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(4);
    private static final System.Logger LOG = System.getLogger(Handshake.class.getName());
    private static final int BYTES = 32;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Credentials credentials;
    private final Timers clock;
    private final boolean serving;
    private final CompletableFuture<Boolean> done = new CompletableFuture<>();
    private final byte[] own = new byte[BYTES];
    private byte[] other = {};

    private Handshake(Credentials credentials, Timers clock, boolean serving) {
        this.credentials = credentials;
        this.clock = clock;
        this.serving = serving;
        RANDOM.nextBytes(own);
    }

    /** Handlers that are added after this see the connection only once the handshake has succeeded. */
    static CompletableFuture<Boolean> addTo(Channel channel, Credentials credentials, Timers clock, boolean serving) {
        credentials.encryption.ifPresent(
                tls -> channel.pipeline().addLast((serving ? tls.server() : tls.client()).newHandler(channel.alloc())));
        Handshake handshake = new Handshake(credentials, clock, serving);
        channel.pipeline().addLast(handshake);
        return handshake.done;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        Timers.Alarm alarm = clock.after(TIMEOUT_NANOS, () -> fail(context, "it has not proved the secret in time"));
        done.whenComplete((proved, failure) -> alarm.cancel());
        if (serving) {
            context.writeAndFlush(Unpooled.wrappedBuffer(own));
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        fail(context, "it has closed the connection, as it would for another secret");
        super.channelInactive(context);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(context, cause.getClass().getSimpleName());
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused)
            throws GeneralSecurityException, SSLException {
        if (done.isDone()) {
            in.skipBytes(in.readableBytes());
        } else if (serving && in.readableBytes() >= 2 * BYTES) {
            other = take(in);
            conclude(context, take(in));
        } else if (!serving && in.readableBytes() >= BYTES && other.length == 0) {
            other = take(in);
            context.writeAndFlush(Unpooled.wrappedBuffer(own, proof(context, false)));
        } else if (!serving && in.readableBytes() >= BYTES) {
            conclude(context, take(in));
        }
    }

    private void conclude(ChannelHandlerContext context, byte[] offered) throws GeneralSecurityException, SSLException {
        if (!MessageDigest.isEqual(offered, proof(context, !serving))) {
            LOG.log(System.Logger.Level.WARNING, context.channel().remoteAddress() + " has not proved the secret");
            fail(context, "it has another secret");
            return;
        }
        if (serving) {
            context.writeAndFlush(Unpooled.wrappedBuffer(proof(context, true)));
        }
        context.fireChannelActive();
        context.pipeline().remove(this);
        done.complete(true);
    }

    private byte[] proof(ChannelHandlerContext context, boolean ofServer)
            throws GeneralSecurityException, SSLException {
        SslHandler tls = context.pipeline().get(SslHandler.class);
        byte[] certificate = {};
        if (tls != null) {
            SSLSession session = tls.engine().getSession();
            certificate = (serving ? session.getLocalCertificates() : session.getPeerCertificates())[0].getEncoded();
        }
        return credentials.prove(
                ofServer ? "server" : "client", serving ? own : other, serving ? other : own, certificate);
    }

    private void fail(ChannelHandlerContext context, String why) {
        if (done.completeExceptionally(new IOException(why))) {
            context.close();
        }
    }

    private static byte[] take(ByteBuf in) {
        byte[] bytes = new byte[BYTES];
        in.readBytes(bytes);
        return bytes;
    }
}
