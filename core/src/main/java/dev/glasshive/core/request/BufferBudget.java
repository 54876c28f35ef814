package dev.glasshive.core.request;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.metrics.Clock;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Limits the bytes that all requests together hold. Code that allocates for a request first takes them from a lease.
 *
 * <p>Three rules keep one user from taking them all. A lease leaves a reserve for much smaller ones. It also leaves half
 * of what its model's other leases of about its size hold, so the more a model has, the sooner it is refused. And before
 * a lease is refused, the {@link SlowTransfers} that are in its way are dropped.
 */
public final class BufferBudget {
    private static final int TINY = 0;
    private static final int SMALL = 1;
    private static final int LARGE = 2;

    private final long limit;
    private final long largestTiny;
    private final long largestSmall;
    private final AtomicLong used = new AtomicLong();
    private final SlowTransfers transfers;

    /** Has the leases whose model is not known yet. */
    private final Share unattributed = new Share();

    /** What the leases of one model hold, in each class of size. */
    public static final class Share {
        private final AtomicLongArray held = new AtomicLongArray(LARGE + 1);
    }

    public BufferBudget(long limit, Clock clock) {
        this.limit = limit;
        this.largestTiny = Math.min(16 << 10, limit / 64);
        this.largestSmall = limit / 32;
        this.transfers = new SlowTransfers(clock);
    }

    public Lease lease() {
        return new Lease();
    }

    public long limit() {
        return limit;
    }

    public long used() {
        return used.get();
    }

    private int classOf(long size) {
        return size <= largestTiny ? TINY : size <= largestSmall ? SMALL : LARGE;
    }

    /** A lease that could never fit beside the reserve may take it. */
    private long reserveBeside(long size) {
        return switch (classOf(size)) {
            case TINY -> 0;
            case SMALL -> limit / 32;
            default -> size > limit - limit / 8 ? 0 : limit / 8;
        };
    }

    private String describe() {
        return "--max-buffered (" + Values.formatSize(limit) + ")";
    }

    /** One holder's part of the budget. No thread holds the locks of two leases at once. */
    public final class Lease implements AutoCloseable {
        @GuardedBy("this")
        private long held;

        @GuardedBy("this")
        private Share share = unattributed;

        @GuardedBy("this")
        private boolean isReply;

        @GuardedBy("this")
        private boolean awaitsClient;

        @GuardedBy("this")
        private boolean closed;

        private Lease() {}

        public void take(long bytes) {
            while (!tryTake(bytes)) {
                makeRoomOrRefuse(bytes);
            }
        }

        /** Refuses bytes that would not fit now, but takes none: a size that is only announced must not keep others out. */
        public void checkRoomFor(long bytes) {
            while (!hasRoomFor(bytes, used.get())) {
                makeRoomOrRefuse(bytes);
            }
        }

        /** Counts the lease under a model from now on, and refuses it if that model has too much. */
        public void chargeTo(Share model) {
            synchronized (this) {
                if (share == model) {
                    return;
                }
                account(held, model);
            }
            checkRoomFor(0);
        }

        /** Lets the lease go further into its model's share than a new request may, so that finished work is not lost. */
        public synchronized void beginReply() {
            isReply = true;
        }

        /** Says that the bytes stay until a client has sent or read them. {@code drop} ends that, on any thread. */
        public synchronized void awaitClient(Consumer<Refusal> drop) {
            if (!awaitsClient && !closed && held >= SlowTransfers.LEAST_BYTES) {
                awaitsClient = true;
                transfers.add(this, drop);
            }
        }

        public synchronized void stopAwaitingClient() {
            if (awaitsClient) {
                awaitsClient = false;
                transfers.remove(this);
            }
        }

        public synchronized void giveBack(long bytes) {
            long returned = Math.min(bytes, held);
            if (returned != 0) {
                account(held - returned, share);
                used.addAndGet(-returned);
            }
        }

        /** Takes or gives back bytes, so that the lease holds exactly this many. */
        public void resize(long bytes) {
            long missing;
            synchronized (this) {
                missing = bytes - held;
                giveBack(Math.max(0, -missing));
            }
            if (missing > 0) {
                take(missing);
            }
        }

        /** Hands a reply's bytes to another holder. Only those that this lease does not have can be refused. */
        public void moveTo(Lease other, long bytes) {
            long missing = bytes - handOver(other, bytes);
            if (missing > 0) {
                other.take(missing);
            }
        }

        /** Takes all that another holder has, which cannot fail for want of room. */
        public void takeOver(Lease other) {
            other.handOver(this, Long.MAX_VALUE);
        }

        @Override
        public synchronized void close() {
            closed = true;
            stopAwaitingClient();
            giveBack(held);
        }

        synchronized long held() {
            return held;
        }

        private synchronized boolean competesWithin(Share model, int sizeClass) {
            return share == model && classOf(held) == sizeClass;
        }

        private long handOver(Lease other, long most) {
            long bytes;
            Share model;
            synchronized (this) {
                bytes = Math.min(most, held);
                model = share;
                account(held - bytes, share);
            }
            synchronized (other) {
                other.isReply = true;
                other.account(other.held + bytes, model);
                if (other.closed) {
                    other.giveBack(bytes);
                }
            }
            return bytes;
        }

        private synchronized boolean tryTake(long bytes) {
            if (closed) {
                throw new Refusal(Outcome.CANCELLED, "the request has ended");
            }
            long before;
            do {
                before = used.get();
                if (bytes > 0 && !hasRoomFor(bytes, before)) {
                    return false;
                }
            } while (!used.compareAndSet(before, before + bytes));
            account(held + bytes, share);
            return true;
        }

        private synchronized boolean hasRoomFor(long bytes, long inUse) {
            long size = held + bytes;
            return size == 0 || bytes <= limit - inUse - reserveBeside(size) - heldByPeers(size) / (isReply ? 4 : 2);
        }

        /** What the model's other leases hold in the class of this size. */
        @GuardedBy("this")
        private long heldByPeers(long size) {
            return share.held.get(classOf(size)) - (classOf(held) == classOf(size) ? held : 0);
        }

        private void makeRoomOrRefuse(long bytes) {
            long size;
            Share model;
            boolean modelHasTooMuch;
            synchronized (this) {
                size = held + bytes;
                model = share;
                modelHasTooMuch = bytes <= limit - used.get() - reserveBeside(size);
            }
            if (size > limit) {
                throw Refusal.rejected(
                        "the request needs " + size + " bytes of buffers, more than all of " + describe());
            }
            // A model that has too much may not make room at the cost of another.
            Predicate<Lease> inTheWay =
                    other -> other != this && (!modelHasTooMuch || other.competesWithin(model, classOf(size)));
            if (!transfers.dropOne(inTheWay, describe())) {
                throw Refusal.rejected(
                        modelHasTooMuch && model != unattributed
                                ? "the buffers are full: this model's requests hold their share of " + describe()
                                        + "; try again later"
                                : "the buffers are full: " + describe() + " is reached; try again later");
            }
        }

        @GuardedBy("this")
        private void account(long size, Share model) {
            // A request passes here several times, so a counter that all threads share is written only if it changes.
            if (model == share && classOf(size) == classOf(held)) {
                add(model, size, size - held);
            } else {
                add(share, held, -held);
                add(model, size, size);
            }
            held = size;
            share = model;
        }

        private void add(Share model, long size, long bytes) {
            if (bytes != 0) {
                model.held.addAndGet(classOf(size), bytes);
            }
        }
    }
}
