package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;

/**
 * What a model does to its raw scores, in ONNX Runtime's formulas and in FP32. They are in the order in which it reads
 * opset 5's numbers; the specification has SOFTMAX before LOGISTIC.
 */
enum PostTransform {
    NONE,
    LOGISTIC,
    SOFTMAX,
    SOFTMAX_ZERO,
    PROBIT;

    // The coefficients of the rational function in approximateLogistic, highest power first.
    private static final float[] ODD = {4.37031e-11f, 1.1562732e-7f, 6.085749e-5f, 8.513771e-3f, 0.24828795f};
    private static final float[] EVEN = {
        6.1024737e-13f, 5.7610214e-9f, 6.291068e-6f, 1.7019882e-3f, 0.11681765f, 0.9931519f
    };

    static PostTransform of(Node node) throws IOException, ModelException {
        String name = node.text("post_transform", "NONE");
        for (PostTransform transform : values()) {
            if (transform.name().equals(name)) {
                return transform;
            }
        }
        throw node.unsupported("has the post_transform " + Quote.of(name));
    }

    /** Adds the step for a tree ensemble. ONNX Runtime leaves a single column as it is, unless the transform is PROBIT. */
    Value add(GraphPlan plan, Value scores, DataType type) throws ModelException {
        if (this == NONE || (scores.columns() == 1 && this != PROBIT)) {
            return Elementwise.cast(plan, scores, type);
        }
        return plan.addRowwise(scores, type, scores.columns(), this::apply);
    }

    /** Adds the step for a linear model. */
    Value addToLinear(GraphPlan plan, Value scores) throws ModelException {
        return this == LOGISTIC && scores.columns() > 1
                ? Elementwise.map(plan, scores, PostTransform::approximateLogistic)
                : add(plan, scores, DataType.FP32);
    }

    /**
     * Adds the step that gives two classes their scores from the one score of the second.
     *
     * @param total what the two add up to, unless the transform is LOGISTIC; any other is ignored
     */
    Value addToBinary(GraphPlan plan, Node node, Value score, double total) throws ModelException {
        node.require(this != PROBIT, "applies PROBIT to one score for two classes");
        return plan.addRowwise(score, DataType.FP32, 2, (in, out) -> {
            out[0] = this == LOGISTIC ? logistic((float) -in[0]) : total == 0 ? -in[0] : total - in[0];
            out[1] = this == LOGISTIC ? logistic((float) in[0]) : in[0];
        });
    }

    /**
     * The logistic function as ONNX Runtime's linear models and Sigmoid have it. It is off by up to 2e-7, which is all of a
     * small probability, and a Normalizer after it would magnify any other formula's difference.
     */
    static double approximateLogistic(double score) {
        float x = Math.max(-18, Math.min(18, (float) score));
        float square = x * x;
        return Math.max(0, Math.min(1, polynomial(ODD, square) * x / polynomial(EVEN, square) + 0.5f));
    }

    /** NaN is passed over, and the result is never below the lowest finite FP32. */
    static float largest(double[] values) {
        float largest = -Float.MAX_VALUE;
        for (double value : values) {
            largest = (float) value > largest ? (float) value : largest;
        }
        return largest;
    }

    private void apply(double[] in, double[] out) {
        if (this == SOFTMAX || this == SOFTMAX_ZERO) {
            softmax(in, out);
            return;
        }
        for (int i = 0; i < in.length; i++) {
            out[i] = this == LOGISTIC ? logistic((float) in[i]) : probit((float) in[i]);
        }
    }

    private void softmax(double[] in, double[] out) {
        float largest = largest(in);
        float sum = 0;
        for (int i = 0; i < in.length; i++) {
            float score = (float) in[i];
            if (this == SOFTMAX || Math.abs(score) > 1e-7f) {
                out[i] = exp(score - largest);
                sum += (float) out[i];
            } else {
                out[i] = score * exp(-largest);
            }
        }
        for (int i = 0; i < in.length; i++) {
            out[i] = (float) out[i] / sum;
        }
    }

    private static float logistic(float score) {
        float upper = 1 / (1 + exp(-Math.abs(score)));
        return score < 0 ? 1 - upper : upper;
    }

    /** By Winitzki's approximation of the inverse error function. */
    private static float probit(float probability) {
        float x = 2 * probability - 1;
        float log = (float) Math.log((1 - x) * (1 + x));
        float v = 2 / ((float) Math.PI * 0.147f) + 0.5f * log;
        float root = (float) Math.sqrt(-v + (float) Math.sqrt(v * v - 1 / 0.147f * log));
        return (float) Math.sqrt(2) * (x < 0 ? -root : root);
    }

    private static float polynomial(float[] coefficients, float x) {
        float sum = 0;
        for (float coefficient : coefficients) {
            sum = Linear.multiplyAdd(sum, x, coefficient);
        }
        return sum;
    }

    private static float exp(float x) {
        return (float) Math.exp(x);
    }
}
