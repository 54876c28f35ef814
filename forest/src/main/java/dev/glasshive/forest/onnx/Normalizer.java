package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;

/** The operator that divides each row by its norm. A row whose norm is 0 stays as it is. */
final class Normalizer {
    private Normalizer() {}

    static Value add(GraphPlan plan, Node node, Value in) throws IOException, ModelException {
        node.require(in.type() == DataType.FP32, "does not take FP32");
        GraphPlan.RowFunction function = switch (node.text("norm", "MAX")) {
            case "MAX" -> Normalizer::byLargest;
            case "L1" -> Normalizer::bySum;
            case "L2" -> Normalizer::byLength;
            default -> throw node.unsupported("has an unknown norm");
        };
        return plan.addRowwise(in, DataType.FP32, in.columns(), function);
    }

    private static void byLargest(double[] in, double[] out) {
        divide(in, PostTransform.largest(in), out);
    }

    private static void bySum(double[] in, double[] out) {
        float sum = 0;
        for (double value : in) {
            sum += Math.abs((float) value);
        }
        divide(in, sum, out);
    }

    /** ONNX Runtime takes the root of each square's share, which rounds otherwise than a division by the length. */
    private static void byLength(double[] in, double[] out) {
        float sum = 0;
        for (double value : in) {
            sum += (float) (value * value);
        }
        for (int i = 0; i < in.length; i++) {
            double root = Math.sqrt((float) (in[i] * in[i]) / sum);
            out[i] = sum == 0 ? in[i] : in[i] < 0 ? -root : root;
        }
    }

    private static void divide(double[] in, float norm, double[] out) {
        for (int i = 0; i < in.length; i++) {
            out[i] = norm == 0 ? in[i] : in[i] / norm;
        }
    }
}
