package dev.glasshive.forest.document;

import dev.glasshive.inference.ModelException;
import java.util.Arrays;

/** Packs the numbers of one array after another. The first fraction turns the whole array into floats. */
final class NumberList {
    private final HeapBudget budget;

    /** Whole numbers, or the bits of floats. */
    private long[] values = new long[256];

    private int size;
    private boolean floats;
    private boolean wide;

    NumberList(HeapBudget budget) {
        this.budget = budget;
    }

    void addWhole(long value) throws ModelException {
        wide |= value != (int) value;
        append(floats ? Float.floatToRawIntBits((float) value) : value);
    }

    void addFloat(float value) throws ModelException {
        for (int i = 0; !floats && i < size; i++) {
            values[i] = Float.floatToRawIntBits((float) values[i]);
        }
        floats = true;
        append(Float.floatToRawIntBits(value));
    }

    /** Returns an int[], long[] or float[], and starts the next array. */
    Object finish() throws ModelException {
        budget.take((long) size * (wide ? Long.BYTES : Integer.BYTES));
        Object packed = floats ? toFloats() : wide ? Arrays.copyOf(values, size) : toInts();
        size = 0;
        floats = false;
        wide = false;
        return packed;
    }

    private float[] toFloats() {
        float[] packed = new float[size];
        for (int i = 0; i < size; i++) {
            packed[i] = Float.intBitsToFloat((int) values[i]);
        }
        return packed;
    }

    private int[] toInts() {
        int[] packed = new int[size];
        for (int i = 0; i < size; i++) {
            packed[i] = (int) values[i];
        }
        return packed;
    }

    private void append(long value) throws ModelException {
        if (size == values.length) {
            budget.take((long) size * Long.BYTES);
            values = Arrays.copyOf(values, 2 * size);
        }
        values[size++] = value;
    }
}
