package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * One entity's numbers: a flat row, allocated at first use, and further rows (stripes) once threads keep colliding.
 *
 * <p>Every write is atomic and tells what the cell held. Closing swaps each cell for {@link CellLayout#SEALED} and
 * hands what it held to the successor. A racing write therefore lands either before the swap, and is handed over, or
 * sees the seal and goes to the successor itself. Reading the row and then dropping it would lose such writes.
 *
 * <p>{@link #seal} and {@link #mergeInto} must not overlap, or a reader could see a count in both places or in neither.
 * The ledger lock keeps them apart; writers never take it.
 */
class Cells {
    private static final VarHandle CELL = MethodHandles.arrayElementVarHandle(long[].class);
    private static final VarHandle STRIPE = MethodHandles.arrayElementVarHandle(long[][].class);
    private static final VarHandle BASE = field("base", long[].class);
    private static final VarHandle STRIPES = field("stripes", long[][].class);

    /** Keeps the ends of neighbouring stripes off one cache line. */
    private static final int STRIPE_PADDING = 16;

    /** Striping multiplies an entity's memory, so a few chance collisions must not start it. */
    private static final int COLLISIONS_BEFORE_STRIPING = 16;

    private static final int COLLISION_SAMPLE_MASK = 255;

    /** Adding stops here, so that no number of increments can make a count negative, which is to say sealed. */
    private static final long LARGEST_COUNT = 1L << 62;

    final CellLayout layout;
    private volatile long @Nullable [] base;
    private volatile long @Nullable [][] stripes;
    private volatile @Nullable Cells successor;

    /** Not atomic, since a lost update only delays the striping. */
    private byte collisions;

    Cells(CellLayout layout) {
        this.layout = layout;
    }

    final void increment(int cell) {
        long[] row = row();
        long before = increment(row, cell);
        // An atomic add cannot fail, so a collision shows only as a value that has changed since. Checking after every
        // add would make it a tenth slower.
        if ((before & COLLISION_SAMPLE_MASK) == 0 && (long) CELL.getOpaque(row, cell) != before + 1) {
            noteCollision();
        }
    }

    final void addCount(int cell, long amount) {
        long[] row = row();
        while (true) {
            long seen = (long) CELL.getVolatile(row, cell);
            if (seen < 0) {
                requireNonNull(successor).addCount(cell, amount);
                return;
            }
            if (CELL.compareAndSet(row, cell, seen, seen + Math.min(amount, Math.max(0, LARGEST_COUNT - seen)))) {
                return;
            }
            row = rowAfterFailure();
        }
    }

    final void addSum(int cell, double amount) {
        if (!trySum(row(), cell, amount)) {
            retrySum(cell, amount);
        }
    }

    final void observe(int bucket, int sum, double value) {
        long[] row = row();
        // The sum goes first: it needs a load, and a load behind an atomic write has to wait for that write.
        if (!trySum(row, sum, value)) {
            retrySum(sum, value);
        }
        increment(row, bucket);
    }

    /** Sets a level, or moves it if {@code relative}. */
    final void changeLevel(int cell, double value, boolean relative) {
        long[] row = baseRow();
        long seen;
        do {
            seen = (long) CELL.getVolatile(row, cell);
        } while (seen != CellLayout.SEALED && !CELL.compareAndSet(row, cell, seen, plus(relative ? seen : 0, value)));
    }

    final boolean isUntouched() {
        return base == null && stripes == null;
    }

    /** Merges {@code count} cells from {@code first} on into {@code values}, which starts with the first of them. */
    final void mergeInto(double[] values, int first, int count) {
        mergeRow(base, values, first, count);
        long[][] table = stripes;
        for (int i = 0; table != null && i < table.length; i++) {
            mergeRow((long[]) STRIPE.getVolatile(table, i), values, first, count);
        }
    }

    /** All of its cells, in a new row. */
    final double[] read() {
        double[] values = layout.newRow();
        mergeInto(values, 0, values.length);
        return values;
    }

    /** Sends all later counts and sums to {@code next}, and returns those so far, for the caller to hand on. */
    final double[] seal(Cells next) {
        successor = next;
        double[] held = layout.newRow();
        sealRow((long[]) BASE.getAndSet(this, layout.sealedRow), held);
        long[][] table = (long[][]) STRIPES.getAndSet(this, layout.sealedStripes);
        for (int i = 0; table != null && i < table.length; i++) {
            sealRow((long[]) STRIPE.getAndSet(table, i, layout.sealedRow), held);
        }
        return held;
    }

    /** Adds a row's counts and sums. */
    final void addAll(double[] values) {
        for (int cell = 0; cell < values.length; cell++) {
            if (values[cell] > 0 && layout.cell(cell) == CellLayout.Cell.COUNT) {
                addCount(cell, (long) values[cell]);
            } else if (values[cell] != 0 && layout.cell(cell) == CellLayout.Cell.SUM) {
                addSum(cell, values[cell]);
            }
        }
    }

    /** Returns what the cell held. */
    private long increment(long[] row, int cell) {
        long before = (long) CELL.getAndAdd(row, cell, 1L);
        if (before < 0) {
            requireNonNull(successor).increment(cell);
        }
        return before;
    }

    private static boolean trySum(long[] row, int cell, double amount) {
        long seen = (long) CELL.getOpaque(row, cell);
        return seen != CellLayout.SEALED && CELL.compareAndSet(row, cell, seen, plus(seen, amount));
    }

    private void retrySum(int cell, double amount) {
        while (true) {
            long[] row = rowAfterFailure();
            if ((long) CELL.getVolatile(row, cell) == CellLayout.SEALED) {
                requireNonNull(successor).addSum(cell, amount);
                return;
            }
            if (trySum(row, cell, amount)) {
                return;
            }
        }
    }

    private void sealRow(long @Nullable [] row, double[] held) {
        for (int cell = 0; row != null && cell < layout.width(); cell++) {
            held[cell] = layout.merge(cell, held[cell], (long) CELL.getAndSet(row, cell, CellLayout.SEALED));
        }
    }

    private void mergeRow(long @Nullable [] row, double[] values, int first, int count) {
        for (int i = 0; row != null && i < count; i++) {
            values[i] = layout.merge(first + i, values[i], (long) CELL.getOpaque(row, first + i));
        }
    }

    @SuppressWarnings("deprecation") // threadId() needs Java 19
    private long[] row() {
        long[][] table = stripes;
        if (table == null) {
            return baseRow();
        }
        int index = (int) Thread.currentThread().getId() & (CellLayout.STRIPES - 1);
        long[] row = (long[]) STRIPE.getAcquire(table, index);
        return row == null ? addStripe(table, index) : row;
    }

    private long[] rowAfterFailure() {
        noteCollision();
        return row();
    }

    private void noteCollision() {
        if (stripes == null && ++collisions >= COLLISIONS_BEFORE_STRIPING) {
            STRIPES.compareAndSet(this, null, new long[CellLayout.STRIPES][]);
        }
    }

    private long[] addStripe(long[][] table, int index) {
        STRIPE.compareAndSet(table, index, null, new long[layout.width() + STRIPE_PADDING]);
        return (long[]) STRIPE.getVolatile(table, index);
    }

    private long[] baseRow() {
        long[] row = base;
        return row == null ? addBase() : row;
    }

    private long[] addBase() {
        BASE.compareAndSet(this, null, new long[layout.width()]);
        return requireNonNull(base);
    }

    private static long plus(long bits, double amount) {
        return Double.doubleToRawLongBits(Double.longBitsToDouble(bits) + amount);
    }

    private static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(Cells.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("no field " + name, e);
        }
    }
}
