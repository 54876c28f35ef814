package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;
import java.nio.ByteBuffer;

/** Writes values of any datatype into a tensor of one datatype, and refuses those that more than rounding would change. */
record CastingSink(DataType type, TensorWriter out) implements ValueSink {
    /** The bits of a 64-bit integer for which a double may have no room. */
    private static final long LOW_BITS = (1L << 11) - 1;

    @Override
    public void putInteger(long value) {
        if (type.isFloatingPoint()) {
            out.putFloat(value < 0 ? -magnitude(-value) : magnitude(value));
        } else if (type == DataType.BYTES) {
            throw out.unfit(Long.toString(value));
        } else {
            out.putInteger(value);
        }
    }

    @Override
    public void putLargeUnsigned(long bits) {
        if (type.isFloatingPoint()) {
            out.putFloat(magnitude(bits));
        } else if (type == DataType.UINT64) {
            out.putBits(bits);
        } else {
            throw out.unfit(Long.toUnsignedString(bits));
        }
    }

    @Override
    public void putFloat(double value) {
        if (type.isFloatingPoint()) {
            out.putFloat(value);
        } else if (type != DataType.BYTES && Elements.isLong(value)) {
            out.putInteger((long) value);
        } else if (type == DataType.UINT64 && value >= 0x1p63 && value < 0x1p64) {
            out.putBits((long) (value - 0x1p63) | Long.MIN_VALUE);
        } else {
            throw out.unfit(Double.toString(value));
        }
    }

    @Override
    public void putBytes(ByteBuffer value) {
        if (type != DataType.BYTES) {
            throw out.unfit(Elements.describe(value));
        }
        out.putBytes(value);
    }

    @Override
    public void putNull() {
        if (!type.isFloatingPoint()) {
            throw out.unfit("null");
        }
        out.putFloat(Double.NaN);
    }

    /** Returns a double that rounds to the same value of the datatype as this unsigned integer does. */
    private double magnitude(long unsigned) {
        if (unsigned >>> 53 == 0) {
            return (double) unsigned;
        }
        if (type == DataType.FP64) {
            return (double) (unsigned & ~LOW_BITS) + (unsigned < 0 ? 0x1p64 : 0) + (double) (unsigned & LOW_BITS);
        }
        // Rounding twice could turn a value just past a tie into a tie, so one bit records that low bits were set.
        long kept = (unsigned >>> 11) | ((unsigned & LOW_BITS) == 0 ? 0 : 1);
        return (double) kept * 0x1p11;
    }
}
