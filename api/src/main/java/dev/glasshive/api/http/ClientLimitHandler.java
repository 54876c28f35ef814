package dev.glasshive.api.http;

import dev.glasshive.common.Watchdog;
import dev.glasshive.core.request.BufferBudget;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * What one connection holds and waits for, beside the bodies and replies of inference. It stands before the decoder,
 * so as to see a head that is not whole yet. Only its event loop uses it.
 */
final class ClientLimitHandler extends ChannelInboundHandlerAdapter {
    /** What a connection may hold without charge, which is all that a usual request needs. */
    private static final int FREE_BYTES = 4096;

    /** What the client owes. */
    enum Debt {
        NOTHING,
        HEAD,
        BODY,
        READING
    }

    private final BufferBudget.Lease lease;
    private final Watchdog patience;
    private Debt debt = Debt.NOTHING;
    private long undecodedBytes;
    private long chargedBytes;

    /** {@code overdue} is called on the loop. */
    ClientLimitHandler(HttpPort port, Executor loop, Consumer<Debt> overdue) {
        this.lease = port.budget.lease();
        this.patience =
                new Watchdog(port.timers, port.limits.clientTimeout(), () -> loop.execute(() -> overdue.accept(debt)));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        undecodedBytes += ((ByteBuf) bytes).readableBytes();
        context.fireChannelRead(bytes);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        patience.end();
        lease.close();
        context.fireChannelInactive();
    }

    void decoded() {
        undecodedBytes = 0;
    }

    boolean hasPartialHead() {
        return undecodedBytes > 0;
    }

    void await(Debt next) {
        if (next != debt) {
            debt = next;
            patience.stop();
            if (next != Debt.NOTHING) {
                patience.start();
            }
        }
    }

    /** Throws a {@link Refusal} if the buffers have no room for it. */
    void hold(long decodedBytes) {
        long due = Math.max(0, decodedBytes + undecodedBytes - FREE_BYTES);
        if (due != chargedBytes) {
            lease.resize(due);
            chargedBytes = due;
        }
    }
}
