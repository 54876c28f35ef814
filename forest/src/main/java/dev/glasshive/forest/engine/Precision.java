package dev.glasshive.forest.engine;

/** The type in which a forest compares its inputs and adds its leaves. It must be that of the training library. */
public enum Precision {
    FP32(8, Integer.MIN_VALUE, Integer.MAX_VALUE),
    FP64(12, Long.MIN_VALUE, Long.MAX_VALUE);

    /** A node is a 4-byte link, and then a threshold or a leaf's value. */
    final int nodeBytes;

    /** The key that goes left at every split. */
    final long lowestKey;

    /** The key that goes right at every split. */
    final long highestKey;

    Precision(int nodeBytes, long lowestKey, long highestKey) {
        this.nodeBytes = nodeBytes;
        this.lowestKey = lowestKey;
        this.highestKey = highestKey;
    }

    double round(double value) {
        return this == FP32 ? (float) value : value;
    }

    /** Maps numbers other than NaN to integers in the same order, so that a step needs no branch. Both zeros give 0. */
    long keyOf(double value) {
        if (this == FP32) {
            int bits = Float.floatToRawIntBits((float) value + 0.0f);
            return bits ^ ((bits >> 31) >>> 1);
        }
        long bits = Double.doubleToRawLongBits(value + 0.0);
        return bits ^ ((bits >> 63) >>> 1);
    }

    double valueOf(long bits) {
        return this == FP32 ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    long bitsOf(double value) {
        return this == FP32 ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value);
    }
}
