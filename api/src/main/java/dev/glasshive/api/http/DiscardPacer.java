package dev.glasshive.api.http;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Ticker;
import java.util.concurrent.TimeUnit;

/**
 * Limits how fast a port reads the bodies that it has refused. At full speed they would keep the event loops from the
 * requests that were accepted, and their senders would be back with the next one all the sooner.
 */
final class DiscardPacer {
    private static final long BYTES_PER_SECOND = 200 << 20;

    /** A shorter pause is not worth an alarm. */
    private static final long LEAST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** When all that has been discarded so far is paid for, by the event loops' clock. */
    @GuardedBy("this")
    private long paidUntil = Ticker.systemTicker().nanoTime();

    /** Stops reading from the channel until it is its turn again. Call this on its event loop. */
    void discarded(Channel channel, int bytes) {
        long pause = charge(bytes, Ticker.systemTicker().nanoTime());
        if (pause >= LEAST_PAUSE_NANOS && channel.config().isAutoRead()) {
            channel.config().setAutoRead(false);
            channel.eventLoop().schedule(() -> channel.config().setAutoRead(true), pause, TimeUnit.NANOSECONDS);
        }
    }

    private synchronized long charge(int bytes, long now) {
        long pause = Math.max(0, paidUntil - now) + TimeUnit.SECONDS.toNanos(bytes) / BYTES_PER_SECOND;
        paidUntil = now + pause;
        return pause;
    }
}
