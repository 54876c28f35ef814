package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.link.WireParameters;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Reads the next element of a tensor's data, whatever its width. */
public final class Elements {
    /** More than a quotation shows, even if each character takes four bytes. */
    private static final int MAX_DESCRIBED_BYTES = 1024;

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

    /** Whether a long holds exactly this value. */
    static boolean isLong(double value) {
        return value >= -0x1p63 && value < 0x1p63 && value == Math.rint(value);
    }

    /** Describes a BYTES element for an error message. */
    static String describe(ByteBuffer value) {
        ByteBuffer start = value.slice(value.position(), Math.min(value.remaining(), MAX_DESCRIBED_BYTES));
        return "the string " + Text.quote(UTF_8.decode(start).toString());
    }

    public static long totalBytes(List<Tensor> tensors) {
        long bytes = 0;
        for (Tensor tensor : tensors) {
            bytes += tensor.byteSize();
        }
        return bytes;
    }

    /** The bytes of a reply's outputs and of all its parameters. */
    public static long replyBytes(List<Tensor> outputs, Map<String, Object> parameters) {
        long bytes = WireParameters.lengthOf(parameters);
        for (int i = 0; i < outputs.size(); i++) {
            bytes += outputs.get(i).byteSize()
                    + WireParameters.lengthOf(outputs.get(i).parameters());
        }
        return bytes;
    }
}
