package dev.glasshive.worker.host;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.function.LongSupplier;

/**
 * Compares the memory that this process's models are charged with its resident set. That is a coarse measure, so a
 * model's charge is corrected only by a large difference, and the rest is reported as an excess. Thread-safe.
 */
final class MemoryLedger {
    /**
     * The allowance for libraries, threads, the JVM's own native memory and archived classes, which no model explains.
     */
    private static final long BASE_BYTES = (PreparedFolder.folder().isPresent() ? 80L : 64L) << 20;

    /**
     * A load must exceed its estimate by this much to be believed, and so must the whole process, since the JIT compiler
     * alone can take half of it.
     */
    private static final long NOISE_BYTES = 32 << 20;

    /** Less than this is not worth a trim, or a measurement of one model. */
    private static final long LARGE_BYTES = 8 << 20;

    /** What a few small models leave unexplained is taken for the process's own overhead, up to this much. */
    private static final long MOST_OVERHEAD_BYTES = 128 << 20;

    private final Runnable trim;
    private final LongSupplier nativeBytes;

    @GuardedBy("this")
    private long charged;

    @GuardedBy("this")
    private long freedSinceTrim;

    @GuardedBy("this")
    private int loading;

    @GuardedBy("this")
    private long changes;

    @GuardedBy("this")
    private long lastExcess;

    /** What the process has been seen to need for itself beyond {@link #BASE_BYTES}. */
    @GuardedBy("this")
    private long overhead;

    /** The memory charged for one model, from the start of its load until it is closed. */
    final class Charge {
        private final SizeEstimate size;
        private final long before = nativeBytes.getAsLong();
        private final long changesBefore;
        private final boolean beganAlone;
        private long bytes;

        private Charge(SizeEstimate size) {
            this.size = size;
            this.bytes = size.expected();
            synchronized (MemoryLedger.this) {
                beganAlone = loading++ == 0;
                changesBefore = ++changes;
                charged += bytes;
            }
        }

        /** Corrects the charge when the load has ended, and returns the bytes that the model takes. */
        long settle() {
            boolean large = bytes >= LARGE_BYTES || nativeBytes.getAsLong() - before >= LARGE_BYTES;
            if (large) {
                trim.run();
            }
            long grown = large ? nativeBytes.getAsLong() - before : 0;
            synchronized (MemoryLedger.this) {
                loading--;
                boolean alone = beganAlone && changes++ == changesBefore && before != 0;
                if (large && alone && (grown < bytes ? bytes >= LARGE_BYTES : grown - bytes >= NOISE_BYTES)) {
                    long measured = Math.max(size.least(), Math.min(size.most(), grown));
                    charged += measured - bytes;
                    bytes = measured;
                }
                return bytes;
            }
        }

        /** Removes the charge when the model has been closed. */
        void release() {
            freed(bytes);
            synchronized (MemoryLedger.this) {
                changes++;
                charged -= bytes;
            }
        }
    }

    /** {@code nativeBytes} is the resident set outside the JVM's own areas, or 0 if that cannot be known. */
    MemoryLedger(Runnable trim, LongSupplier nativeBytes) {
        this.trim = trim;
        this.nativeBytes = nativeBytes;
    }

    Charge begin(SizeEstimate size) {
        return new Charge(size);
    }

    /** Notes that a model has been closed, and gives memory back to the system if enough has come together. */
    void freed(long bytes) {
        boolean due;
        synchronized (this) {
            changes++;
            freedSinceTrim += bytes;
            due = freedSinceTrim >= LARGE_BYTES;
            freedSinceTrim = due ? 0 : freedSinceTrim;
        }
        if (due) {
            trim.run();
        }
    }

    /** Returns the lower of this reading of the excess and the last, so that a passing peak evicts nothing. */
    long excessBytes() {
        long excess = read();
        if (excess >= LARGE_BYTES && excess - lastExcess() >= LARGE_BYTES / 2) {
            trim.run();
            excess = read();
        }
        synchronized (this) {
            long lasting = Math.min(excess, lastExcess);
            lastExcess = excess;
            return lasting;
        }
    }

    private synchronized long lastExcess() {
        return lastExcess;
    }

    private synchronized long read() {
        long unexplained = Math.max(0, nativeBytes.getAsLong() - BASE_BYTES - charged);
        if (charged == 0) {
            overhead = unexplained;
        } else if (charged < LARGE_BYTES) {
            overhead = Math.max(overhead, MOST_OVERHEAD_BYTES);
        }
        overhead = Math.min(overhead, unexplained);
        return Math.max(0, unexplained - overhead - NOISE_BYTES);
    }
}
