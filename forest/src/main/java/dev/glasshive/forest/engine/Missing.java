package dev.glasshive.forest.engine;

/** Where a split on a threshold sends a missing value. */
public enum Missing {
    NAN_LEFT(Encoding.NAN_LOWEST),
    NAN_RIGHT(Encoding.NAN_HIGHEST),
    /** NaN is compared as if it were 0. */
    NAN_AS_ZERO(Encoding.NAN_AS_ZERO),
    /** NaN is missing, and so is whatever LightGBM takes for zero. */
    ZERO_LEFT(Encoding.ZERO_LOWEST),
    ZERO_RIGHT(Encoding.ZERO_HIGHEST);

    final Encoding encoding;

    Missing(Encoding encoding) {
        this.encoding = encoding;
    }
}
