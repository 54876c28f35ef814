package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** The operators LinearRegressor and LinearClassifier, which compute in FP32. */
final class Linear {
    private static final long TERM_NANOS = 8;
    private static final int ROWS_BETWEEN_CHECKS = 64;

    private Linear() {}

    static Value regressor(Plan plan, Node node, Value in) throws IOException, ModelException {
        node.require(in.type() == DataType.FP32, "does not take FP32");
        long targets = node.integer("targets", 1);
        node.require(targets >= 1 && targets <= ForestBuilder.MAX_OUTPUTS, "has too many targets, or none");
        double[] intercepts = node.has("intercepts") ? node.floats("intercepts") : new double[(int) targets];
        node.require(intercepts.length == targets, "does not have an intercept for each target");
        return PostTransform.of(node).addToLinear(plan, scores(plan, node, in, intercepts));
    }

    /** Returns the label and the scores. */
    static List<Value> classifier(Plan plan, Node node, Value in) throws IOException, ModelException {
        // ONNX Runtime ignores this attribute.
        node.integer("multi_class", 0);
        List<?> labels = node.labels("classlabels_ints");
        PostTransform transform = PostTransform.of(node);
        Value scores = scores(
                plan,
                node,
                Elementwise.cast(plan, in, DataType.FP32),
                node.get("intercepts").floats());
        if (scores.columns() == 1 && labels.size() == 2) {
            return List.of(
                    Labels.ofThreshold(plan, scores, 0, 0, labels), transform.addToBinary(plan, node, scores, 1));
        }
        node.require(
                labels.size() > 1 && labels.size() == scores.columns(), "does not have an intercept for each class");
        return List.of(Labels.ofHighest(plan, scores, labels), transform.addToLinear(plan, scores));
    }

    /**
     * Rounds once, as a processor's fused instruction does: a product of floats is exact as a double. {@link Math#fma}
     * would be a thousand times slower where there is no such instruction.
     */
    static float multiplyAdd(float a, float b, float c) {
        return (float) ((double) a * b + c);
    }

    private static Value scores(Plan plan, Node node, Value in, double[] intercepts)
            throws IOException, ModelException {
        double[] coefficients = node.get("coefficients").floats();
        int targets = intercepts.length;
        int features = in.columns();
        node.require(coefficients.length == (long) targets * features, "does not have a coefficient for each feature");
        int coefficientsAt = plan.store(DataType.FP32, coefficients);
        int interceptsAt = plan.store(DataType.FP32, intercepts);
        long nanos = TERM_NANOS * coefficients.length + Plan.ELEMENT_NANOS * targets;
        return plan.add(DataType.FP32, targets, nanos, List.of(in), run -> {
            ByteBuffer out = run.allocate(DataType.FP32, targets);
            int rowBytes = features * Float.BYTES;
            for (int row = 0; row < run.rows; row++) {
                if (row % ROWS_BETWEEN_CHECKS == ROWS_BETWEEN_CHECKS - 1) {
                    run.checkCancellation();
                }
                for (int target = 0; target < targets; target++) {
                    float sum = dot(
                            run.data(in), row * rowBytes, run.constants, coefficientsAt + target * rowBytes, rowBytes);
                    out.putFloat(sum + run.constants.getFloat(interceptsAt + target * Float.BYTES));
                }
            }
            return out;
        });
    }

    /** In the order in which ONNX Runtime adds for a batch. For one row its order depends on the processor. */
    private static float dot(ByteBuffer a, int aAt, ByteBuffer b, int bAt, int bytes) {
        float sum = 0;
        for (int i = 0; i < bytes; i += Float.BYTES) {
            sum = multiplyAdd(a.getFloat(aAt + i), b.getFloat(bAt + i), sum);
        }
        return sum;
    }
}
