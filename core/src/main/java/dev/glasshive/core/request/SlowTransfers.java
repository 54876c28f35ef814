package dev.glasshive.core.request;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.metrics.Clock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * The leases whose bytes wait for a client: bodies that are arriving, and replies that are being read. One that is
 * overdue keeps its bytes until another request needs them. This object's lock is taken inside a lease's.
 */
final class SlowTransfers {
    /** Less than this is not worth keeping track of. */
    static final long LEAST_BYTES = 2 << 10;

    /** A transfer is overdue after this, and as long again for each {@link #BYTES_PER_GRACE}. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final double BYTES_PER_GRACE = 8 << 20;

    private final Clock clock;

    /** The oldest first. */
    @GuardedBy("this")
    private final Map<BufferBudget.Lease, Transfer> transfers = new LinkedHashMap<>();

    private record Transfer(BufferBudget.Lease lease, long startNanos, Consumer<Refusal> drop) {}

    SlowTransfers(Clock clock) {
        this.clock = clock;
    }

    synchronized void add(BufferBudget.Lease lease, Consumer<Refusal> drop) {
        transfers.put(lease, new Transfer(lease, clock.nanoTime(), drop));
    }

    synchronized boolean remove(BufferBudget.Lease lease) {
        return transfers.remove(lease) != null;
    }

    /** Ends the oldest overdue transfer that passes the test, and returns false if there is none. No lock may be held. */
    boolean dropOne(Predicate<BufferBudget.Lease> inTheWay, String limit) {
        long now = clock.nanoTime();
        for (Transfer transfer : pastGrace(now)) {
            BufferBudget.Lease lease = transfer.lease;
            boolean overdue = now - transfer.startNanos >= GRACE_NANOS * (1 + lease.held() / BYTES_PER_GRACE);
            if (overdue && inTheWay.test(lease) && remove(lease)) {
                transfer.drop.accept(Refusal.tooSlow(
                        "the request arrived too slowly, and other requests needed its part of " + limit));
                lease.close();
                return true;
            }
        }
        return false;
    }

    private synchronized List<Transfer> pastGrace(long now) {
        return transfers.values().stream()
                .takeWhile(transfer -> now - transfer.startNanos >= GRACE_NANOS)
                .toList();
    }
}
