package dev.glasshive.metrics;

import java.util.Arrays;

/** What the cells of one kind's rows hold. It grows as instruments are declared, and is fixed before the first row. */
final class CellLayout {
    /** What a sealed cell holds. As a count it stays negative under late increments; as a double it is -0.0, which no sum from 0.0 gives. */
    static final long SEALED = Long.MIN_VALUE;

    /** Threads of a pool have consecutive ids, so with spare stripes they seldom share one. */
    static final int STRIPES =
            Math.min(64, 4 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()));

    /** The most by which adding the same doubles in another order is taken to change their sum. */
    static final double ROUNDING = 1e-9;

    enum Cell {
        /** A long that only rises. */
        COUNT,
        /** The bits of a double. Summed nanoseconds would overflow a long in 11 days at 10,000 in flight. */
        SUM,
        /** The bits of a double that is set. It is never striped and does not outlive its scope. */
        LEVEL,
        /** A level, such as an age or a time, of which several entities together have the largest. */
        PEAK;

        boolean accumulates() {
            return this == COUNT || this == SUM;
        }
    }

    private Cell[] cells = {};

    /** A scope that closes before it has a row gets this one, so that no writer can add a row afterwards. */
    long[] sealedRow = {};

    final long[][] sealedStripes = new long[STRIPES][];

    void add(Cell cell, int count) {
        int first = cells.length;
        cells = Arrays.copyOf(cells, first + count);
        Arrays.fill(cells, first, cells.length, cell);
        sealedRow = new long[cells.length];
        Arrays.fill(sealedRow, SEALED);
        Arrays.fill(sealedStripes, sealedRow);
    }

    int width() {
        return cells.length;
    }

    Cell cell(int index) {
        return cells[index];
    }

    double[] newRow() {
        return new double[cells.length];
    }

    /** Combines the value read so far with one more cell's bits: by adding, or for a peak by taking the larger. */
    double merge(int index, double sofar, long bits) {
        Cell cell = cells[index];
        if (cell == Cell.COUNT) {
            return sofar + (double) Math.max(0, bits);
        }
        if (bits == SEALED) {
            return sofar;
        }
        double value = Double.longBitsToDouble(bits);
        return cell == Cell.PEAK ? Math.max(sofar, value) : sofar + value;
    }

    /** Adds {@code factor} times the counts and sums of one row to another. */
    void accumulate(double[] into, double[] row, int factor) {
        for (int i = 0; i < cells.length; i++) {
            if (cells[i].accumulates()) {
                into[i] += factor * row[i];
            }
        }
    }

    /** Merges one row's levels into another's. */
    void mergeLevels(double[] into, double[] row) {
        for (int i = 0; i < cells.length; i++) {
            if (!cells[i].accumulates()) {
                into[i] = merge(i, into[i], Double.doubleToRawLongBits(row[i]));
            }
        }
    }

    void clearCounts(double[] row) {
        for (int i = 0; i < cells.length; i++) {
            row[i] = cells[i].accumulates() ? 0 : row[i];
        }
    }

    boolean hasCounts(double[] row) {
        for (int i = 0; i < cells.length; i++) {
            if (row[i] != 0 && cells[i].accumulates()) {
                return true;
            }
        }
        return false;
    }

    /**
     * Lifts each value that rounding alone has put below what was last shown, and makes {@code floor} what is shown
     * now. Prometheus would take a fall in the last digit for a reset, and count the whole sum again.
     *
     * @param scale the size of the numbers from which the row was worked out
     */
    void holdAbove(double[] row, double[] floor, double[] scale) {
        for (int i = 0; i < cells.length; i++) {
            if (cells[i].accumulates()) {
                boolean dipped = row[i] < floor[i] && floor[i] - row[i] <= ROUNDING * Math.abs(scale[i]);
                row[i] = dipped ? floor[i] : row[i];
                floor[i] = row[i];
            }
        }
    }

    /** A hash of the row, which almost certainly changes when a cell does. */
    int fingerprint(double[] row, boolean withLevels) {
        long hash = 0;
        for (int i = 0; i < cells.length; i++) {
            long bits = withLevels || cells[i].accumulates() ? Double.doubleToLongBits(row[i]) : 0;
            hash = (hash ^ (hash >>> 29) ^ bits ^ (bits >>> 32)) * 0x9E3779B97F4A7C15L;
        }
        return Long.hashCode(hash);
    }
}
