package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.List;

/** Reads the next element of a tensor's data, whatever its width. */
public final class Elements {
    private Elements() {}

    /** Reads an integer or a boolean. A UINT64 is returned as its bits, and so may be negative. */
    public static long nextInteger(ByteBuffer data, DataType type) {
        return switch (type) {
            case BOOL, INT8 -> data.get();
            case UINT8 -> Byte.toUnsignedLong(data.get());
            case INT16 -> data.getShort();
            case UINT16 -> Short.toUnsignedLong(data.getShort());
            case INT32 -> data.getInt();
            case UINT32 -> Integer.toUnsignedLong(data.getInt());
            case INT64, UINT64 -> data.getLong();
            default -> throw new IllegalArgumentException(type + " is no integer type");
        };
    }

    public static double nextFloat(ByteBuffer data, DataType type) {
        return switch (type) {
            case FP16, BF16 -> HalfFloats.of(type).toFloat(data.getShort());
            case FP32 -> data.getFloat();
            case FP64 -> data.getDouble();
            default -> throw new IllegalArgumentException(type + " is no float type");
        };
    }

    /** Reads a BYTES element as a view of the data. */
    public static ByteBuffer nextBytes(ByteBuffer data) {
        int length = data.getInt();
        ByteBuffer value = data.slice(data.position(), length);
        data.position(data.position() + length);
        return value;
    }

    public static long totalBytes(List<Tensor> tensors) {
        long bytes = 0;
        for (Tensor tensor : tensors) {
            bytes += tensor.byteSize();
        }
        return bytes;
    }
}
