package dev.glasshive.core.observe.history;

import java.util.Arrays;

/**
 * One model's past seconds, in one array, the oldest first. A slot is its first and its last second, the number of its
 * entries, and an entry for each field that is not zero. When the array is full, neighbouring slots are merged, the more
 * the older they are: no count is lost, only the knowledge of when exactly it came. Not thread-safe.
 */
final class SlotSeries {
    static final int KEPT_SECONDS = 3600;

    private static final int HEADER = 3;
    private static final int FIRST_SIZE = 32;
    /** A slot may span this share of its age, and more only for want of room. */
    private static final double FINEST = 1.0 / 8;

    private static final double COARSEST = 4;

    // An entry is a field's number and then its value: a count, or the upper bits of a float.
    private static final int VALUE_BITS = 23;
    private static final int MAX_VALUE = (1 << VALUE_BITS) - 1;
    private static final int DROPPED_BITS = Float.SIZE - 1 - VALUE_BITS;

    private static final ThreadLocal<WindowStats> SCRATCH = ThreadLocal.withInitial(WindowStats::new);

    private int[] data = {};
    private int size;

    /** Hears of one slot. The figures are good for the call alone. */
    interface Visitor {
        void visit(int firstSecond, int lastSecond, WindowStats figures);
    }

    boolean isEmpty() {
        return size == 0;
    }

    int capacity() {
        return data.length;
    }

    /** Takes one second's fields, and sets them to zero. The array grows past {@code limit} only if the coarsest slots do not fit. */
    void append(int second, char[] counts, float[] sums, int limit) {
        int entries = 0;
        for (char count : counts) {
            entries += count == 0 ? 0 : 1;
        }
        for (float sum : sums) {
            entries += sum == 0 ? 0 : 1;
        }
        if (entries == 0) {
            return;
        }
        if (size + HEADER + entries > data.length) {
            makeRoom(second, HEADER + entries, limit);
        }
        int at = size + HEADER;
        for (int field = 0; field < counts.length; field++) {
            if (counts[field] != 0) {
                data[at++] = field << VALUE_BITS | counts[field];
                counts[field] = 0;
            }
        }
        for (int i = 0; i < sums.length; i++) {
            if (sums[i] != 0) {
                data[at++] = sumEntry(StatFields.FIRST_SUM + i, sums[i]);
                sums[i] = 0;
            }
        }
        size = close(size, at, second, second);
    }

    /** Drops what is too old, and gives back what it holds beyond the limit. */
    void tidy(int now, int limit) {
        if (data.length > limit) {
            makeRoom(now, 0, limit);
        } else if (size > 0 && data[1] <= now - KEPT_SECONDS) {
            merge(now, FINEST);
        }
    }

    /** Adds the slots whose last second is at least {@code from}, and under {@code to}. */
    void addTo(WindowStats figures, int from, int to) {
        for (int at = 0; at < size && data[at + 1] < to; at = next(at)) {
            if (data[at + 1] >= from) {
                read(at, figures);
            }
        }
    }

    void forEach(int from, Visitor visitor) {
        WindowStats figures = new WindowStats();
        for (int at = 0; at < size; at = next(at)) {
            if (data[at + 1] >= from) {
                figures.clear();
                read(at, figures);
                visitor.visit(data[at], data[at + 1], figures);
            }
        }
    }

    /** Leaves a quarter free, so that this is seldom done. */
    private void makeRoom(int now, int needed, int limit) {
        double coarseness = FINEST;
        merge(now, coarseness);
        while (withSlack(size + needed) > limit && coarseness < COARSEST) {
            coarseness *= 1.5;
            merge(now, coarseness);
        }
        int wanted = withSlack(size + needed);
        int length = Math.max(
                size + needed,
                Math.min(
                        limit,
                        wanted > data.length ? Math.max(wanted, Math.max(FIRST_SIZE, 2 * data.length)) : data.length));
        if (length != data.length) {
            data = Arrays.copyOf(data, length);
        }
    }

    private static int withSlack(int ints) {
        return ints + ints / 3;
    }

    /** In place, which works because merged slots never take more room than their parts. */
    private void merge(int now, double coarseness) {
        int out = 0;
        int at = 0;
        while (at < size && data[at + 1] <= now - KEPT_SECONDS) {
            at = next(at);
        }
        while (at < size) {
            int first = data[at];
            int end = next(at);
            int last = data[at + 1];
            while (end < size && data[end + 1] - first <= coarseness * (now - data[end + 1])) {
                last = data[end + 1];
                end = next(end);
            }
            if (end == next(at)) {
                System.arraycopy(data, at, data, out, end - at);
                out += end - at;
            } else {
                out = rewrite(at, end, out, first, last);
            }
            at = end;
        }
        size = out;
    }

    private int rewrite(int from, int to, int out, int first, int last) {
        WindowStats merged = SCRATCH.get();
        for (int at = from; at < to; at = next(at)) {
            read(at, merged);
        }
        int at = out + HEADER;
        for (int field = 0; field < StatFields.COUNT; field++) {
            double value = merged.values[field];
            merged.values[field] = 0;
            if (field >= StatFields.FIRST_SUM && value != 0) {
                data[at++] = sumEntry(field, (float) value);
            }
            for (long left = field < StatFields.FIRST_SUM ? (long) value : 0; left > 0; left -= MAX_VALUE) {
                data[at++] = field << VALUE_BITS | (int) Math.min(left, MAX_VALUE);
            }
        }
        return close(out, at, first, last);
    }

    private int close(int start, int end, int first, int last) {
        data[start] = first;
        data[start + 1] = last;
        data[start + 2] = end - start - HEADER;
        return end;
    }

    private int next(int at) {
        return at + HEADER + data[at + 2];
    }

    private void read(int slot, WindowStats figures) {
        int end = next(slot);
        for (int at = slot + HEADER; at < end; at++) {
            int field = data[at] >>> VALUE_BITS;
            int value = data[at] & MAX_VALUE;
            figures.values[field] += field < StatFields.FIRST_SUM ? value : Float.intBitsToFloat(value << DROPPED_BITS);
        }
    }

    private static int sumEntry(int field, float sum) {
        return field << VALUE_BITS | (Float.floatToRawIntBits(sum) + (1 << (DROPPED_BITS - 1))) >>> DROPPED_BITS;
    }
}
