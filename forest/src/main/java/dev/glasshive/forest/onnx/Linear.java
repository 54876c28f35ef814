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

    /** Turning a score into a probability takes about as long as this many multiplications. */
    private static final long WORK_PER_SCORE = 32;

    /** Each addition to a sum waits for the one before, so the processor is given this many sums at a time. */
    private static final int LANES = 4;

    private static final int SUMS_BETWEEN_CHECKS = 64 * LANES;

    private Linear() {}

    static Value regressor(GraphPlan plan, Node node, Value in) throws IOException, ModelException {
        node.require(in.type() == DataType.FP32, "does not take FP32");
        long targets = node.integer("targets", 1);
        node.require(targets >= 1 && targets <= ForestBuilder.MAX_OUTPUTS, "has too many targets, or none");
        double[] intercepts = node.has("intercepts") ? node.floats("intercepts") : new double[(int) targets];
        node.require(intercepts.length == targets, "does not have an intercept for each target");
        return PostTransform.of(node).addToLinear(plan, scores(plan, node, in, intercepts));
    }

    /** Returns the label and the scores. */
    static List<Value> classifier(GraphPlan plan, Node node, Value in) throws IOException, ModelException {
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
                    LabelStep.ofThreshold(plan, scores, 0, 0, labels), transform.addToBinary(plan, node, scores, 1));
        }
        node.require(
                labels.size() > 1 && labels.size() == scores.columns(), "does not have an intercept for each class");
        return List.of(LabelStep.ofHighest(plan, scores, labels), transform.addToLinear(plan, scores));
    }

    /**
     * Rounds once, as a processor's fused instruction does: a product of floats is exact as a double. {@link Math#fma}
     * would be a thousand times slower where there is no such instruction.
     */
    static float multiplyAdd(float a, float b, float c) {
        return (float) ((double) a * b + c);
    }

    private static Value scores(GraphPlan plan, Node node, Value in, double[] intercepts)
            throws IOException, ModelException {
        double[] coefficients = node.get("coefficients").floats();
        int targets = intercepts.length;
        int features = in.columns();
        node.require(coefficients.length == (long) targets * features, "does not have a coefficient for each feature");
        int coefficientsAt = plan.store(DataType.FP32, coefficients);
        int interceptsAt = plan.store(DataType.FP32, intercepts);
        long nanos = TERM_NANOS * coefficients.length + GraphPlan.ELEMENT_NANOS * targets;
        plan.countLinearWork(coefficients.length + WORK_PER_SCORE * targets);
        return plan.add(DataType.FP32, targets, nanos, List.of(in), run -> {
            ByteBuffer out = run.allocate(DataType.FP32, targets);
            int rowBytes = features * Float.BYTES;
            int count = run.rows * targets;
            int[] rowAt = new int[LANES];
            int[] weightsAt = new int[LANES];
            float[] sums = new float[LANES];
            for (int first = 0; first < count; first += LANES) {
                if (first % SUMS_BETWEEN_CHECKS == 0) {
                    run.checkCancellation();
                }
                for (int lane = 0; lane < LANES; lane++) {
                    // Lanes past the end repeat the last sum.
                    int index = Math.min(first + lane, count - 1);
                    rowAt[lane] = index / targets * rowBytes;
                    weightsAt[lane] = coefficientsAt + index % targets * rowBytes;
                }
                dots(run.data(in), rowAt, run.constants, weightsAt, rowBytes, sums);
                for (int index = first; index < Math.min(first + LANES, count); index++) {
                    out.putFloat(
                            sums[index - first] + run.constants.getFloat(interceptsAt + index % targets * Float.BYTES));
                }
            }
            return out;
        });
    }

    /** Each in the order in which ONNX Runtime adds for a batch. For one row its order depends on the processor. */
    private static void dots(ByteBuffer a, int[] aAt, ByteBuffer b, int[] bAt, int bytes, float[] sums) {
        float sum0 = 0;
        float sum1 = 0;
        float sum2 = 0;
        float sum3 = 0;
        for (int i = 0; i < bytes; i += Float.BYTES) {
            sum0 = multiplyAdd(a.getFloat(aAt[0] + i), b.getFloat(bAt[0] + i), sum0);
            sum1 = multiplyAdd(a.getFloat(aAt[1] + i), b.getFloat(bAt[1] + i), sum1);
            sum2 = multiplyAdd(a.getFloat(aAt[2] + i), b.getFloat(bAt[2] + i), sum2);
            sum3 = multiplyAdd(a.getFloat(aAt[3] + i), b.getFloat(bAt[3] + i), sum3);
        }
        sums[0] = sum0;
        sums[1] = sum1;
        sums[2] = sum2;
        sums[3] = sum3;
    }
}
