package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;

/** The two 16-bit float formats, which JDK 17 lacks. */
public enum HalfFloats {
    FP16(10, 15),
    BF16(7, 127);

    private static final int SIGN = 0x8000;

    private final int fractionBits;
    private final int bias;
    private final int infinity;

    HalfFloats(int fractionBits, int bias) {
        this.fractionBits = fractionBits;
        this.bias = bias;
        this.infinity = (2 * bias + 1) << fractionBits;
    }

    public static HalfFloats of(DataType type) {
        return type == DataType.FP16 ? FP16 : BF16;
    }

    /** Converts exactly, since a float holds every value of both formats. */
    public float toFloat(short bits) {
        int magnitude = bits & (SIGN - 1);
        int exponent = magnitude >> fractionBits;
        int fraction = magnitude & ((1 << fractionBits) - 1);
        float value;
        if (magnitude >= infinity) {
            value = fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN;
        } else {
            int significand = exponent == 0 ? fraction : fraction | (1 << fractionBits);
            value = Math.scalb((float) significand, Math.max(exponent, 1) - bias - fractionBits);
        }
        return bits < 0 ? -value : value;
    }

    /** Rounds to the nearest value, with ties to even. A value that is too large becomes infinite. */
    public short fromDouble(double value) {
        if (Double.isNaN(value)) {
            return (short) (infinity | (1 << (fractionBits - 1)));
        }
        int sign = Double.doubleToRawLongBits(value) < 0 ? SIGN : 0;
        int exponent = Math.max(Math.getExponent(value), 1 - bias);
        if (exponent > bias) {
            return (short) (sign | infinity);
        }
        // The significand's leading one lands in the exponent field, as does a carry from rounding.
        int significand = (int) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        return (short) (sign | (((exponent + bias - 1) << fractionBits) + significand));
    }
}
