package dev.glasshive.metrics;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A bounded queue of samples, with many writers and one reader at a time. Its slots are made once.
 *
 * <p>A writer claims a position by raising {@code claimed}, fills the slot, and publishes it by writing the position
 * into it. The reader takes slots in order and then raises {@code taken}, which frees them for the next lap.
 */
final class SampleRing {
    /** One sample. Its fields belong to the writer that has claimed it, and then to the reader. */
    static final class Slot extends AtomicLong {
        private static final long serialVersionUID = 1;

        transient @Nullable Column column;
        double value;
        int labelCount;

        @Nullable
        String first;

        @Nullable
        String second;

        @Nullable
        String third;

        Slot() {
            super(-1);
        }
    }

    static final long FULL = -1;

    /** Keeps the two positions off one cache line. */
    private static final int CLAIMED = 16;

    private static final int TAKEN = 32;

    private final Slot[] slots;
    private final AtomicLongArray positions = new AtomicLongArray(48);

    SampleRing(int capacity) {
        slots = Stream.generate(Slot::new).limit(capacity).toArray(Slot[]::new);
    }

    /** A position whose slot the caller must fill and publish, or {@link #FULL}. */
    long claim() {
        while (true) {
            long position = positions.get(CLAIMED);
            if (position - positions.get(TAKEN) >= slots.length) {
                return FULL;
            }
            if (positions.compareAndSet(CLAIMED, position, position + 1)) {
                return position;
            }
        }
    }

    Slot slotAt(long position) {
        return slots[(int) position & (slots.length - 1)];
    }

    void publish(long position) {
        slotAt(position).setRelease(position);
    }

    /** True twice in each pass round the ring, so that the reader can be woken before the ring is full. */
    boolean endsHalf(long position) {
        return ((position + 1) & (slots.length / 2 - 1)) == 0;
    }

    /** Passes on every sample that was claimed before this call, waiting for any that is still being written. */
    @SuppressWarnings("ThreadPriorityCheck") // the writer may have lost its core, and spinning would keep it from it
    synchronized void drain(Consumer<Slot> reader) {
        long position = positions.get(TAKEN);
        try {
            for (long end = positions.get(CLAIMED); position < end; ) {
                Slot slot = slotAt(position);
                while (slot.getAcquire() != position) {
                    Thread.yield();
                }
                position++;
                reader.accept(slot);
            }
        } finally {
            positions.setRelease(TAKEN, position);
        }
    }
}
