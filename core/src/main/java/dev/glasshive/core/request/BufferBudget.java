package dev.glasshive.core.request;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Limits the bytes that all requests together hold. Code that allocates for a request first takes them from a lease.
 */
public final class BufferBudget {
    private final long limit;
    private final AtomicLong used = new AtomicLong();

    public BufferBudget(long limit) {
        this.limit = limit;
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

    /** Refuses bytes that would not fit now, but takes none: a size that is only announced must not keep others out. */
    public void checkRoomFor(long bytes) {
        if (bytes > limit - used.get()) {
            throw full(bytes);
        }
    }

    private Refusal full(long wanted) {
        String setting = "--max-buffered (" + Values.formatSize(limit) + ")";
        return Refusal.rejected(
                wanted > limit
                        ? "the request needs " + wanted + " bytes of buffers, more than all of " + setting
                        : "the buffers are full: " + setting + " is reached; try again later");
    }

    /** One holder's share of the budget. No thread holds the locks of two leases at once. */
    public final class Lease implements AutoCloseable {
        @GuardedBy("this")
        private long held;

        @GuardedBy("this")
        private boolean closed;

        private Lease() {}

        public synchronized void take(long bytes) {
            if (closed) {
                throw new Refusal(Outcome.CANCELLED, "the request has ended");
            }
            long before;
            do {
                before = used.get();
                if (bytes > limit - before) {
                    throw full(held + bytes);
                }
            } while (!used.compareAndSet(before, before + bytes));
            held += bytes;
        }

        public synchronized void giveBack(long bytes) {
            long returned = Math.min(bytes, held);
            held -= returned;
            used.addAndGet(-returned);
        }

        /** Takes or gives back bytes, so that the lease holds exactly this many. */
        public synchronized void resize(long bytes) {
            if (bytes > held) {
                take(bytes - held);
            } else {
                giveBack(held - bytes);
            }
        }

        /** Hands bytes to another holder. */
        public void moveTo(Lease other, long bytes) {
            giveBack(bytes);
            other.take(bytes);
        }

        /** Takes all that another holder has, which cannot fail for want of room. */
        public void takeOver(Lease other) {
            long bytes;
            synchronized (other) {
                bytes = other.held;
                other.held = 0;
            }
            synchronized (this) {
                held += bytes;
                if (closed) {
                    giveBack(bytes);
                }
            }
        }

        @Override
        public synchronized void close() {
            closed = true;
            giveBack(held);
        }
    }
}
