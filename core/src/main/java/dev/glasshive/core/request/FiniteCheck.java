package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.List;

/** Finds outputs that hold NaN or infinities, which a broken model returns without any error. */
final class FiniteCheck {
    /** Of a larger output about so many values are read, evenly spaced, so that the check costs little at any size. */
    private static final int MAX_VALUES = 256;

    private FiniteCheck() {}

    /**
     * Whether an output has a NaN, has positive infinity, or has no finite value. Negative infinity beside finite values
     * passes, since it is the logarithm of a probability of 0.
     */
    static boolean anyFails(List<Tensor> outputs) {
        for (int i = 0; i < outputs.size(); i++) {
            DataType type = outputs.get(i).type();
            boolean real =
                    type == DataType.FP32 || type == DataType.FP64 || type == DataType.FP16 || type == DataType.BF16;
            if (real && fails(outputs.get(i))) {
                return true;
            }
        }
        return false;
    }

    private static boolean fails(Tensor output) {
        ByteBuffer data = output.data();
        int count = output.elementCount();
        // An odd step does not keep to one column of a matrix with an even width.
        int step = (count / MAX_VALUES) | 1;
        boolean anyFinite = count == 0;
        for (int i = 0; i < count; i += step) {
            double value = valueAt(data, output.type(), i);
            if (Double.isFinite(value)) {
                anyFinite = true;
            } else if (value != Double.NEGATIVE_INFINITY) {
                return true;
            }
        }
        return !anyFinite && step == 1;
    }

    private static double valueAt(ByteBuffer data, DataType type, int index) {
        return switch (type) {
            case FP32 -> data.getFloat(index * Float.BYTES);
            case FP64 -> data.getDouble(index * Double.BYTES);
            default -> HalfFloats.of(type).toFloat(data.getShort(index * Short.BYTES));
        };
    }
}
