package dev.glasshive.forest.engine;

/**
 * How a feature's value becomes a key. A row is encoded once for each pair of feature and encoding that the forest uses,
 * which is called a slot. That takes the rules for missing values out of the walk.
 */
enum Encoding {
    NAN_LOWEST,
    NAN_HIGHEST,
    NAN_AS_ZERO,
    ZERO_LOWEST,
    ZERO_HIGHEST,
    // The rest are for splits on sets. Their key is the bits of a double.
    VALUE,
    TRUNCATED,
    FLOORED;

    static final int BITS = 3;

    /** LightGBM's threshold for zero, which it declares as a float. */
    private static final double ZERO = 1e-35f;

    private static final Encoding[] ALL = values();

    static Encoding of(int slotEntry) {
        return ALL[slotEntry & ((1 << BITS) - 1)];
    }

    /** Whether a slot gives each number its own key, so that only NaN needs {@link #keyOf}. */
    static boolean keepsEveryNumber(int slotEntry) {
        return (slotEntry & ((1 << BITS) - 1)) <= NAN_AS_ZERO.ordinal();
    }

    /** A slot as the table of slots has it. */
    int slotEntry(int feature) {
        return feature << BITS | ordinal();
    }

    boolean isForSets() {
        return compareTo(VALUE) >= 0;
    }

    long keyOf(double value, Precision precision) {
        boolean nan = Double.isNaN(value);
        return switch (this) {
            case NAN_LOWEST -> nan ? precision.lowestKey : precision.keyOf(value);
            case NAN_HIGHEST -> nan ? precision.highestKey : precision.keyOf(value);
            case NAN_AS_ZERO -> precision.keyOf(nan ? 0 : value);
            case ZERO_LOWEST -> nan || Math.abs(value) <= ZERO ? precision.lowestKey : precision.keyOf(value);
            case ZERO_HIGHEST -> nan || Math.abs(value) <= ZERO ? precision.highestKey : precision.keyOf(value);
            case VALUE -> Double.doubleToRawLongBits(precision.round(value) + 0.0);
            case TRUNCATED -> Double.doubleToRawLongBits(nan ? value : (long) precision.round(value));
            case FLOORED -> Double.doubleToRawLongBits(Math.floor(precision.round(value)) + 0.0);
        };
    }
}
