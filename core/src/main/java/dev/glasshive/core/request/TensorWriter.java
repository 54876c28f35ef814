package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Collects an input's values one by one, and refuses any that its type cannot hold. */
public final class TensorWriter {
    private final RequestInput input;
    private final DataType type;
    private final int expected;
    private final Payload payload;

    /** Whether the shape leaves the number of values open. Each value then gets its room as it comes. */
    private final boolean anyCount;

    /** The room for all values of a fixed width. It is empty for BYTES, whose values extend the payload one by one. */
    private ByteBuffer fixed;

    /** The inputs from which a conversion takes the values in turn. Empty if they come from the body. */
    private List<RequestInput> origins = List.of();

    private int count;

    TensorWriter(RequestInput input, int expected, BufferBudget.Lease lease) {
        this.input = input;
        this.type = input.type();
        this.expected = expected;
        this.anyCount = input.hasFreeAxis();
        this.payload = new Payload(lease);
        this.fixed = payload.extend(type == DataType.BYTES ? 0 : expected * type.width());
    }

    public void putInteger(long value) {
        int bits = type == DataType.BOOL ? 1 : Byte.SIZE * type.width();
        boolean fits = switch (type) {
            case INT8, INT16, INT32, INT64 -> (value >> (bits - 1)) == (value >> 63);
            case UINT64 -> value >= 0;
            default -> (value >>> bits) == 0;
        };
        if (!fits) {
            throw unfit(Long.toString(value));
        }
        putBits(value);
    }

    /** Takes the low bits as they are. */
    public void putBits(long bits) {
        next();
        switch (type.width()) {
            case 1 -> fixed.put((byte) bits);
            case 2 -> fixed.putShort((short) bits);
            case 4 -> fixed.putInt((int) bits);
            default -> fixed.putLong(bits);
        }
    }

    /** Rounds to the nearest value of the type. */
    public void putFloat(double value) {
        double stored = value;
        long bits;
        if (type == DataType.FP32) {
            stored = (float) value;
            bits = Float.floatToRawIntBits((float) value);
        } else if (type == DataType.FP64) {
            bits = Double.doubleToRawLongBits(value);
        } else {
            short half = HalfFloats.of(type).fromDouble(value);
            stored = HalfFloats.of(type).toFloat(half);
            bits = half;
        }
        if (Double.isInfinite(stored) && !Double.isInfinite(value)) {
            throw unfit(Double.toString(value));
        }
        putBits(bits);
    }

    public void putBytes(ByteBuffer value) {
        next();
        payload.extend(Integer.BYTES + value.remaining())
                .putInt(value.remaining())
                .put(value);
    }

    /** Takes a null in a datatype without NaN. Only an input that will be converted may have one. */
    public void putNull() {
        if (!input.markNull(count)) {
            throw unfit("null");
        }
        if (type == DataType.BYTES) {
            putBytes(ByteBuffer.allocate(0));
        } else {
            putBits(0);
        }
    }

    /** Returns the refusal for a next value that the type cannot hold. */
    public Refusal unfit(String value) {
        return invalidValue(value + ", which " + type + " cannot hold");
    }

    public void finish() {
        if (count < expected && !(count == 1 && input.mayBeOneString())) {
            throw wrongCount(Integer.toString(count));
        }
        input.setRaw(payload.view());
    }

    /** Makes refusals name the inputs that the values come from: the first value from the first, and so on in turn. */
    void setOrigins(List<RequestInput> inputs) {
        origins = inputs;
    }

    Refusal invalidValue(String description) {
        RequestInput origin = origins.isEmpty() ? input : origins.get(count % origins.size());
        return origin.invalid("the value at index " + count / Math.max(1, origins.size()) + " is " + description);
    }

    void discard() {
        payload.discard();
    }

    private void next() {
        if (anyCount) {
            fixed = payload.extend(type == DataType.BYTES ? 0 : type.width());
        } else if (count == expected) {
            throw wrongCount("more");
        }
        count++;
    }

    private Refusal wrongCount(String found) {
        return input.invalid("shape " + Arrays.toString(input.shape()) + " needs " + expected
                + " values, but the data has " + found);
    }
}
