package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A {@link WindowStats} in few bytes, for keeping many and for sending to other nodes. Each field that is not zero is
 * written as a two-byte wire number and a float.
 *
 * <p>Nodes of different releases share a cluster, so a wire number never changes, and a reader skips those that it does
 * not know. The numbers below 292 are all taken. Further outcomes get numbers from 1000, occurrences from 2000, and
 * stages from 3000.
 */
public record PackedStats(ByteBuffer bytes) {
    /** This bit of a wire number says that a double follows, because a float cannot hold the count exactly. */
    private static final int WIDE = 1 << 15;

    private static final int FIRST_RELEASE_NUMBERS = 292;

    private static final int[] NUMBER_BY_FIELD = wireNumbers();
    private static final int[] FIELD_BY_NUMBER = invert(NUMBER_BY_FIELD);

    public static PackedStats of(WindowStats stats) {
        ByteBuffer out = ByteBuffer.allocate((Character.BYTES + Double.BYTES)
                * (int) Arrays.stream(stats.values).filter(value -> value != 0).count());
        for (int field = 0; field < StatFields.COUNT; field++) {
            double value = stats.values[field];
            if (value != 0 && (field >= StatFields.FIRST_SUM || value == (float) value)) {
                out.putChar((char) NUMBER_BY_FIELD[field]).putFloat((float) value);
            } else if (value != 0) {
                out.putChar((char) (NUMBER_BY_FIELD[field] | WIDE)).putDouble(value);
            }
        }
        return new PackedStats(
                ByteBuffer.allocate(out.position()).put(out.flip()).flip());
    }

    /** Leaves out the numbers that the first release does not know, since it fails on them. */
    public PackedStats forFirstRelease() {
        WindowStats known = unpack();
        for (int field = 0; field < StatFields.COUNT; field++) {
            known.values[field] = NUMBER_BY_FIELD[field] < FIRST_RELEASE_NUMBERS ? known.values[field] : 0;
        }
        return of(known);
    }

    @Override
    public ByteBuffer bytes() {
        return bytes.duplicate();
    }

    PackedStats plus(PackedStats other) {
        WindowStats sum = unpack();
        other.addTo(sum);
        return of(sum);
    }

    public WindowStats unpack() {
        WindowStats stats = new WindowStats();
        addTo(stats);
        return stats;
    }

    public void addTo(WindowStats stats) {
        for (ByteBuffer in = bytes(); in.hasRemaining(); ) {
            int tag = in.getChar();
            int number = tag & ~WIDE;
            double value = tag == number ? in.getFloat() : in.getDouble();
            if (number < FIELD_BY_NUMBER.length && FIELD_BY_NUMBER[number] >= 0) {
                stats.values[FIELD_BY_NUMBER[number]] += value;
            }
        }
    }

    private static int[] wireNumbers() {
        int[] numbers = new int[StatFields.COUNT];
        for (int bucket = 0; bucket < LatencyBuckets.COUNT; bucket++) {
            numbers[bucket] = bucket;
        }
        for (Outcome outcome : Outcome.values()) {
            int n = outcome.wireNumber();
            numbers[StatFields.of(outcome)] = n < 11 ? 193 + n : 1000 + n;
        }
        for (ModelOccurrence occurrence : ModelOccurrence.values()) {
            int n = occurrence.wireNumber;
            numbers[StatFields.of(occurrence)] = n < 5 ? 204 + n : 2000 + n;
        }
        numbers[StatFields.SLOT_SECONDS] = 217;
        numbers[StatFields.REQUEST_BYTES] = 218;
        numbers[StatFields.REPLY_BYTES] = 219;
        for (int band = 0; band < StatFields.BANDS; band++) {
            numbers[StatFields.BAND_REQUESTS + band] = 209 + band;
            for (Stage stage : Stage.values()) {
                int n = stage.wireNumber();
                numbers[StatFields.seconds(band, stage.ordinal())] = n < 7 ? 220 + 9 * band + n : 3000 + 8 * n + band;
            }
            numbers[StatFields.seconds(band, StatFields.DELAY_PART)] = 227 + 9 * band;
            numbers[StatFields.seconds(band, StatFields.NEIGHBOUR_PART)] = 228 + 9 * band;
        }
        return numbers;
    }

    private static int[] invert(int[] numbers) {
        int[] fields = new int[IntStream.of(numbers).max().orElseThrow() + 1];
        Arrays.fill(fields, -1);
        IntStream.range(0, numbers.length).forEach(field -> fields[numbers[field]] = field);
        return fields;
    }
}
