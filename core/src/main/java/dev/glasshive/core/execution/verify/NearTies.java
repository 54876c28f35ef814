package dev.glasshive.core.execution.verify;

import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Finds labels that depend on a float's last digits. A forest whose trees vote 50 to 50 picks its label by the order in
 * which it adds the votes, and that order depends on the batch.
 */
public final class NearTies {
    private NearTies() {}

    /** Whether the model has labels (any output but floats) beside scores, and a row's two best scores nearly tie. */
    public static boolean couldChangeLabel(Signature signature, List<Tensor> outputs) {
        boolean labelled = signature.open()
                ? outputs.stream().anyMatch(output -> !output.type().isFloatingPoint())
                : hasLabels(signature);
        if (!labelled) {
            return false;
        }
        for (Tensor output : outputs) {
            if (output.type().isFloatingPoint() && output.rank() > 1 && hasNearTie(output)) {
                return true;
            }
        }
        return false;
    }

    public static boolean hasLabels(Signature signature) {
        for (TensorSpec output : signature.outputs()) {
            if (!output.type().isFloatingPoint()) {
                return true;
            }
        }
        return false;
    }

    private static boolean hasNearTie(Tensor scores) {
        long classes = scores.dimension(scores.rank() - 1);
        for (ByteBuffer data = scores.data(); classes > 1 && data.hasRemaining(); ) {
            double best = Double.NEGATIVE_INFINITY;
            double second = best;
            for (long i = 0; i < classes; i++) {
                double score = Elements.nextFloat(data, scores.type());
                second = Math.max(second, Math.min(best, score));
                best = Math.max(best, score);
            }
            if (best - second <= Tolerance.relative(scores.type()) * Math.max(0.1, Math.abs(best))) {
                return true;
            }
        }
        return false;
    }
}
