package dev.glasshive.core.execution.verify;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether two results count as the same. Integers, booleans and strings must be equal. Floats may differ in
 * their last digits, because a runtime sums in another order for another batch size.
 */
final class Tolerance {
    /** Caps the scale, so that one column of huge values does not hide differences in the small ones beside it. */
    private static final double LARGEST_SCALE = 100;

    /** Inputs count as different if they differ by this fraction, which is enough to show in the outputs. */
    private static final double CLEAR_DIFFERENCE = 0.01;

    private Tolerance() {}

    /** The fraction by which a value of this type may differ. */
    static double relative(DataType type) {
        return switch (type) {
            case FP64 -> 1e-9;
            case FP32 -> 1e-4;
            case FP16 -> 1e-2;
            default -> 4e-2;
        };
    }

    /** The largest finite magnitude in an output. A sum that nearly cancels has an error of this scale, not its own. */
    static double scale(Tensor output) {
        double largest = 0;
        ByteBuffer data = output.data();
        while (output.type().isFloatingPoint() && data.hasRemaining()) {
            double magnitude = Math.abs(Elements.nextFloat(data, output.type()));
            largest = Double.isFinite(magnitude) ? Math.max(largest, magnitude) : largest;
        }
        return Math.min(largest, LARGEST_SCALE);
    }

    /** Returns how a request's share of a merged output differs from its single run's, or null if it does not. */
    static @Nullable String difference(Tensor alone, Tensor merged, double scale) {
        String subject = "output " + Text.quote(alone.name());
        if (!Arrays.equals(alone.shape(), merged.shape())) {
            return subject + " has shape " + Arrays.toString(alone.shape()) + " alone and "
                    + Arrays.toString(merged.shape()) + " in a batch";
        }
        double relative = relative(alone.type());
        return differ(alone, merged, relative, relative / 10 * scale)
                ? subject + " has other values in a batch than alone"
                : null;
    }

    /**
     * Whether the requests hold clearly different data in the input at this position. Identical requests prove nothing,
     * because the batch's mean, maximum and first row are then the same as each request's own.
     */
    static boolean varies(List<InferenceRequest> requests, int input) {
        Tensor first = requests.get(0).inputs().get(input);
        for (InferenceRequest request : requests) {
            Tensor other = request.inputs().get(input);
            if (!first.equals(other) && differClearly(first, other)) {
                return true;
            }
        }
        return false;
    }

    private static boolean differClearly(Tensor first, Tensor other) {
        double floor = CLEAR_DIFFERENCE / 10 * scale(first);
        return first.dimension(0) <= other.dimension(0)
                ? differ(first, other, CLEAR_DIFFERENCE, floor)
                : differ(other, first, CLEAR_DIFFERENCE, floor);
    }

    /** Compares the elements in order. The shorter tensor is repeated to the length of the longer one. */
    private static boolean differ(Tensor shorter, Tensor longer, double relative, double floor) {
        ByteBuffer pattern = shorter.data();
        ByteBuffer data = longer.data();
        while (data.hasRemaining() && shorter.byteSize() > 0) {
            if (!pattern.hasRemaining()) {
                pattern.rewind();
            }
            if (nextDiffer(pattern, data, shorter.type(), relative, floor)) {
                return true;
            }
        }
        return false;
    }

    private static boolean nextDiffer(ByteBuffer a, ByteBuffer b, DataType type, double relative, double floor) {
        if (type == DataType.BYTES) {
            return !Elements.nextBytes(a).equals(Elements.nextBytes(b));
        }
        if (!type.isFloatingPoint()) {
            return Elements.nextInteger(a, type) != Elements.nextInteger(b, type);
        }
        double x = Elements.nextFloat(a, type);
        double y = Elements.nextFloat(b, type);
        if (!Double.isFinite(x) || !Double.isFinite(y)) {
            return Double.compare(x, y) != 0;
        }
        return Math.abs(x - y) > relative * Math.abs(x) + floor;
    }
}
