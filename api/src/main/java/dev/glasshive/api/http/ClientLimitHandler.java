package dev.glasshive.api.http;

import dev.glasshive.common.Watchdog;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * Holds one connection to the buffer budget and the client timeout. Inference calls account for their own bodies and
 * replies. This handler comes before the decoder, so that it sees an incomplete head. Only its event loop uses it.
 */
final class ClientLimitHandler extends ChannelInboundHandlerAdapter {
    /** A connection may hold this much without being charged, which is enough for a usual request. */
    private static final int FREE_BYTES = 4096;

    /** What the server is waiting for the client to do: to send a head, to send a body, or to read a reply. */
    enum Awaited {
        NOTHING,
        HEAD,
        BODY,
        READING
    }

    private final BufferBudget.Lease lease;
    private final Watchdog watchdog;
    private final Consumer<Refusal> onDropped;
    private Awaited awaited = Awaited.NOTHING;
    private long undecodedBytes;
    private long chargedBytes;

    /** {@code onTimeout} is called on the loop when the client has kept the server waiting for too long, and {@code abort} when others need the buffers that it holds meanwhile. */
    ClientLimitHandler(HttpPort port, Executor loop, Consumer<Awaited> onTimeout, Consumer<Refusal> abort) {
        this.onDropped = why -> loop.execute(() -> abort.accept(why));
        this.lease = port.budget.lease();
        this.watchdog = new Watchdog(
                port.timers, port.limits.clientTimeout(), () -> loop.execute(() -> onTimeout.accept(awaited)));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        undecodedBytes += ((ByteBuf) bytes).readableBytes();
        context.fireChannelRead(bytes);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        watchdog.end();
        lease.close();
        context.fireChannelInactive();
    }

    void decoded() {
        undecodedBytes = 0;
    }

    boolean hasPartialHead() {
        return undecodedBytes > 0;
    }

    void await(Awaited next) {
        if (next != awaited) {
            awaited = next;
            watchdog.stop();
            lease.stopAwaitingClient();
            if (next != Awaited.NOTHING) {
                watchdog.start();
            }
        }
    }

    /** Charges the budget for what the connection holds, and throws a {@code Refusal} if there is no room. */
    void hold(long decodedBytes) {
        long due = Math.max(0, decodedBytes + undecodedBytes - FREE_BYTES);
        if (due != chargedBytes) {
            lease.resize(due);
            chargedBytes = due;
        }
        if (due > 0 && awaited != Awaited.NOTHING) {
            lease.awaitClient(onDropped);
        }
    }
}
