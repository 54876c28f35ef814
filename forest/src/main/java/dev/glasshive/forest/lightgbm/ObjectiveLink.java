package dev.glasshive.forest.lightgbm;

import dev.glasshive.forest.boosted.LinkFunction;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.ModelException;

/**
 * LightGBM's link.
 *
 * @param slope what a sigmoid's argument is multiplied by
 * @param divisor what the sums are first divided by: a random forest's iterations, and otherwise 1
 */
record ObjectiveLink(Function function, double slope, int divisor) implements LinkFunction {
    /** A model that was trained with an objective of the user's own names none, and gives its sums. */
    static final ObjectiveLink NONE = new ObjectiveLink(Function.IDENTITY, 1, 1);

    enum Function {
        IDENTITY,
        SIGNED_SQUARE,
        SIGMOID,
        SOFTMAX,
        EXP,
        SOFTPLUS
    }

    /** Parses a line such as {@code objective=binary sigmoid:1}. */
    static ObjectiveLink parse(Lines line) throws ModelException {
        String[] words = line.words();
        String name = words.length == 0 ? "" : words[0];
        Function function = switch (name) {
            case "regression",
                    "regression_l1",
                    "huber",
                    "fair",
                    "quantile",
                    "mape",
                    "lambdarank",
                    "rank_xendcg",
                    "custom" -> Function.IDENTITY;
            case "binary", "multiclassova", "cross_entropy", "xentropy" -> Function.SIGMOID;
            case "multiclass" -> Function.SOFTMAX;
            case "poisson", "gamma", "tweedie" -> Function.EXP;
            case "cross_entropy_lambda", "xentlambda" -> Function.SOFTPLUS;
            default ->
                throw new ModelException("LightGBM's objective " + Quote.of(name)
                        + " is not supported; train with another, or export the model to ONNX");
        };
        double slope = 1;
        for (int i = 1; i < words.length; i++) {
            if (words[i].equals("sqrt")) {
                function = function == Function.IDENTITY ? Function.SIGNED_SQUARE : function;
            } else if (words[i].matches("sigmoid:\\d{1,20}(\\.\\d{1,20})?(e[-+]?\\d{1,3})?")) {
                slope = Double.parseDouble(words[i].substring("sigmoid:".length()));
            } else if (!words[i].startsWith("num_class:")) {
                throw line.problem("has the unknown option " + Quote.of(words[i]));
            }
        }
        return new ObjectiveLink(function, slope, 1);
    }

    ObjectiveLink averagedOver(int iterations) {
        return new ObjectiveLink(function, slope, iterations);
    }

    @Override
    public void apply(double[] row) {
        double highest = Double.NEGATIVE_INFINITY;
        for (int i = 0; i < row.length; i++) {
            row[i] /= divisor;
            highest = Math.max(highest, row[i]);
        }
        double total = 0;
        for (int i = 0; i < row.length; i++) {
            double sum = row[i];
            row[i] = switch (function) {
                case IDENTITY -> sum;
                case SIGNED_SQUARE -> Math.signum(sum) * sum * sum;
                case SIGMOID -> 1 / (1 + Math.exp(-slope * sum));
                case SOFTMAX -> Math.exp(sum - highest);
                case EXP -> Math.exp(sum);
                case SOFTPLUS -> Math.log1p(Math.exp(sum));
            };
            total += row[i];
        }
        for (int i = 0; function == Function.SOFTMAX && i < row.length; i++) {
            row[i] /= total;
        }
    }
}
