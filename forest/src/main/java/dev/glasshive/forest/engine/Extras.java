package dev.glasshive.forest.engine;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * What does not fit in a node: sets, vector leaves and linear leaves. Each is a run of 8-byte words, and its node holds the
 * number of the first. An instance collects the words, and the static methods read them from a built forest.
 */
final class Extras {
    private static final long BITMAP = 1L << 32;
    private static final long NAN_IS_MEMBER = 1L << 33;

    private long[] words = new long[0];
    private int size;
    private int widestLeaf;

    int size() {
        return size;
    }

    /** The most words that a vector or linear leaf has. */
    int widestLeaf() {
        return widestLeaf;
    }

    void writeTo(ByteBuffer out) {
        for (int i = 0; i < size; i++) {
            out.putLong(words[i]);
        }
    }

    /** A header with the length and two flags; then a bitmap if that is shorter, or else the members in order. */
    int addSet(double[] members, boolean nanIsMember) {
        double[] sorted = Arrays.stream(members)
                .filter(member -> !Double.isNaN(member))
                .map(member -> member + 0.0)
                .sorted()
                .toArray();
        boolean bitmap = sorted.length > 0
                && sorted[0] >= 0
                && sorted[sorted.length - 1] < (double) Long.SIZE * sorted.length
                && Arrays.stream(sorted).allMatch(member -> member == (int) member);
        int length = bitmap ? (int) sorted[sorted.length - 1] / Long.SIZE + 1 : sorted.length;
        int at = append(1 + length);
        words[at] = length | (bitmap ? BITMAP : 0) | (nanIsMember ? NAN_IS_MEMBER : 0);
        for (int i = 0; i < sorted.length; i++) {
            if (bitmap) {
                words[at + 1 + (int) sorted[i] / Long.SIZE] |= 1L << (int) sorted[i];
            } else {
                words[at + 1 + i] = Double.doubleToRawLongBits(sorted[i]);
            }
        }
        return at;
    }

    static boolean contains(ByteBuffer memory, int at, double value) {
        long header = memory.getLong(at);
        int length = (int) header;
        int first = at + Long.BYTES;
        if (Double.isNaN(value)) {
            return (header & NAN_IS_MEMBER) != 0;
        }
        if ((header & BITMAP) != 0) {
            int bit = (int) value;
            return bit == value
                    && bit >= 0
                    && bit / Long.SIZE < length
                    && (memory.getLong(first + bit / Long.SIZE * Long.BYTES) >>> bit & 1) != 0;
        }
        int low = 0;
        for (int high = length; low < high; ) {
            int middle = (low + high) >>> 1;
            if (memory.getDouble(first + middle * Long.BYTES) < value) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low < length && memory.getDouble(first + low * Long.BYTES) == value;
    }

    /** One value for each output. */
    int addVector(double[] values) {
        int at = append(values.length);
        widestLeaf = Math.max(widestLeaf, size - at);
        for (int i = 0; i < values.length; i++) {
            words[at + i] = Double.doubleToRawLongBits(values[i]);
        }
        return at;
    }

    /** The number of terms, the fallback and the constant; then a feature and a coefficient for each term. */
    int addLinear(double fallback, double constant, int[] features, double[] coefficients) {
        int at = append(3 + 2 * features.length);
        widestLeaf = Math.max(widestLeaf, size - at);
        words[at] = features.length;
        words[at + 1] = Double.doubleToRawLongBits(fallback);
        words[at + 2] = Double.doubleToRawLongBits(constant);
        for (int i = 0; i < features.length; i++) {
            words[at + 3 + 2 * i] = features[i];
            words[at + 4 + 2 * i] = Double.doubleToRawLongBits(coefficients[i]);
        }
        return at;
    }

    static double linearValue(ByteBuffer memory, int at, Matrix rows, int row) {
        double sum = memory.getDouble(at + 2 * Long.BYTES);
        int terms = (int) memory.getLong(at);
        for (int i = 0; i < terms; i++) {
            int term = at + (3 + 2 * i) * Long.BYTES;
            double value = rows.get(row, (int) memory.getLong(term));
            if (Double.isNaN(value)) {
                return memory.getDouble(at + Long.BYTES);
            }
            sum += memory.getDouble(term + Long.BYTES) * value;
        }
        return sum;
    }

    private int append(int count) {
        if (size + count > words.length) {
            words = Arrays.copyOf(words, Math.max(size + count, size + size / 2));
        }
        size += count;
        return size - count;
    }
}
