package dev.glasshive.core.observe.history;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One model's past seconds, as time slots in one int array, oldest first. A slot consists of its first second, its last
 * second, the number of its entries, and an entry for each field that is not zero. When the array is full, adjacent slots
 * are merged, and older slots grow wider than newer ones. Merging loses no count, only its exact time. Not thread-safe.
 */
final class SlotSeries {
    static final int KEPT_SECONDS = 3600;

    private static final int HEADER = 3;
    private static final int FIRST_SIZE = 32;
    /** A slot's length may be this share of its age. The share grows up to {@link #COARSEST} if memory is short. */
    private static final double FINEST = 1.0 / 8;

    private static final double COARSEST = 4;

    // An entry is a field's number and then its value: a count, or the upper bits of a float.
    private static final int VALUE_BITS = 23;
    private static final int MAX_VALUE = (1 << VALUE_BITS) - 1;
    private static final int DROPPED_BITS = Float.SIZE - 1 - VALUE_BITS;

    private static final ThreadLocal<WindowStats> SCRATCH = ThreadLocal.withInitial(WindowStats::new);

    private int[] data = {};
    private int size;

    /** Where the slots begin that have not been stored. No merge crosses it, so that each request is stored once. */
    private int unsavedAt;

    SlotSeries copy() {
        SlotSeries copy = new SlotSeries();
        copy.data = Arrays.copyOf(data, size);
        copy.size = size;
        copy.unsavedAt = unsavedAt;
        return copy;
    }

    boolean isEmpty() {
        return size == 0;
    }

    /** Appends one second and zeroes its arrays. The series exceeds {@code limit} ints only if the coarsest slots do not fit. */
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
        size = writeHeader(size, at, second, second);
    }

    /** Drops the slots that are too old, and shrinks the array to {@code limit} ints. */
    void compact(int now, int limit) {
        if (data.length > limit) {
            makeRoom(now, 0, limit);
        } else if (size > 0 && data[1] <= now - KEPT_SECONDS) {
            merge(now, FINEST);
        }
    }

    /** Adds the slots whose last second is at least {@code from}, and under {@code to}. */
    void addTo(WindowStats stats, int from, int to) {
        for (int at = 0; at < size && data[at + 1] < to; at = next(at)) {
            if (data[at + 1] >= from) {
                read(at, stats);
            }
        }
    }

    boolean hasUnsaved() {
        return unsavedAt < size;
    }

    void addUnsavedTo(WindowStats stats) {
        for (int at = unsavedAt; at < size; at = next(at)) {
            read(at, stats);
        }
    }

    void markSaved() {
        unsavedAt = size;
    }

    List<ModelStats.Span> spans(int from) {
        List<ModelStats.Span> spans = new ArrayList<>();
        for (int at = 0; at < size; at = next(at)) {
            if (data[at + 1] >= from) {
                WindowStats stats = new WindowStats();
                read(at, stats);
                spans.add(new ModelStats.Span(data[at], data[at + 1], stats));
            }
        }
        return spans;
    }

    /** Merges slots until a quarter of the array is free, so that merging is seldom needed. */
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

    /** Merges in place, which is safe because a merged slot is never larger than its parts. */
    private void merge(int now, double coarseness) {
        int out = 0;
        int at = 0;
        while (at < size && data[at + 1] <= now - KEPT_SECONDS) {
            at = next(at);
        }
        int savedSize = 0;
        while (at < size) {
            int limit = at < unsavedAt ? unsavedAt : size;
            int first = data[at];
            int end = next(at);
            int last = data[at + 1];
            while (end < limit && data[end + 1] - first <= coarseness * (now - data[end + 1])) {
                last = data[end + 1];
                end = next(end);
            }
            if (end == next(at)) {
                System.arraycopy(data, at, data, out, end - at);
                out += end - at;
            } else {
                out = rewrite(at, end, out, first, last);
            }
            savedSize = at < unsavedAt ? out : savedSize;
            at = end;
        }
        size = out;
        unsavedAt = savedSize;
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
        return writeHeader(out, at, first, last);
    }

    private int writeHeader(int start, int end, int first, int last) {
        data[start] = first;
        data[start + 1] = last;
        data[start + 2] = end - start - HEADER;
        return end;
    }

    private int next(int at) {
        return at + HEADER + data[at + 2];
    }

    private void read(int slot, WindowStats stats) {
        int end = next(slot);
        for (int at = slot + HEADER; at < end; at++) {
            int field = data[at] >>> VALUE_BITS;
            int value = data[at] & MAX_VALUE;
            stats.values[field] += field < StatFields.FIRST_SUM ? value : Float.intBitsToFloat(value << DROPPED_BITS);
        }
    }

    private static int sumEntry(int field, float sum) {
        return field << VALUE_BITS | (Float.floatToRawIntBits(sum) + (1 << (DROPPED_BITS - 1))) >>> DROPPED_BITS;
    }
}
