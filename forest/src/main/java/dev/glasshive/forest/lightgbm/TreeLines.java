package dev.glasshive.forest.lightgbm;

import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.Membership;
import dev.glasshive.forest.engine.Missing;
import dev.glasshive.forest.engine.TreeBuilder;
import dev.glasshive.inference.ModelException;
import java.util.Arrays;

/** Collects the lines of one tree, and adds it to a forest. There its leaves are numbered after its splits. */
final class TreeLines {
    private static final int CATEGORICAL = 1;
    private static final int DEFAULT_LEFT = 2;

    /** LightGBM reads a feature that is no further than this from zero as zero. */
    private static final double ZERO = 1e-35f;

    private final int number;
    private int leaves;
    private boolean linear;
    private long wordsRead;
    private int[] features = {};
    private double[] thresholds = {};
    private int[] decisions = {};
    private int[] left = {};
    private int[] right = {};
    private double[] values = {};
    private int[] setStarts = {};
    private int[] setWords = {};
    private double[] constants = {};
    private int[] termCounts = {};
    private int[] termFeatures = {};
    private double[] coefficients = {};

    TreeLines(int number) {
        this.number = number;
    }

    void read(Lines line) throws ModelException {
        switch (line.key()) {
            case "num_leaves" -> leaves = line.count();
            case "split_feature" -> features = line.ints();
            case "threshold" -> thresholds = line.doubles();
            case "decision_type" -> decisions = line.ints();
            case "left_child" -> left = line.ints();
            case "right_child" -> right = line.ints();
            case "leaf_value" -> values = line.doubles();
            case "cat_boundaries" -> setStarts = line.ints();
            case "cat_threshold" -> setWords = line.ints();
            case "is_linear" -> linear = line.count() != 0;
            case "leaf_const" -> constants = line.doubles();
            case "num_features" -> termCounts = line.ints();
            case "leaf_features" -> termFeatures = line.ints();
            case "leaf_coeff" -> coefficients = line.doubles();
            case "num_cat",
                    "split_gain",
                    "leaf_weight",
                    "leaf_count",
                    "internal_value",
                    "internal_weight",
                    "internal_count",
                    "shrinkage" -> {}
            default -> throw line.unknown();
        }
    }

    void addTo(ForestBuilder forest, int output) throws ModelException, CycleException {
        int splits = leaves - 1;
        checkLength("leaf_value", values.length, leaves);
        checkLength("split_feature", features.length, splits);
        checkLength("threshold", thresholds.length, splits);
        checkLength("decision_type", decisions.length, splits);
        checkLength("left_child", left.length, splits);
        checkLength("right_child", right.length, splits);
        TreeBuilder tree = forest.newTree(splits + leaves);
        for (int i = 0; i < splits; i++) {
            if ((decisions[i] & CATEGORICAL) != 0) {
                tree.splitOnSet(
                        i,
                        features[i],
                        members(thresholds[i]),
                        Membership.TRUNCATED,
                        false,
                        node(left[i]),
                        node(right[i]));
            } else {
                tree.splitAtMost(
                        i,
                        features[i],
                        besideZero(thresholds[i]),
                        missing(decisions[i]),
                        node(left[i]),
                        node(right[i]));
            }
        }
        if (linear) {
            addLinearLeaves(tree);
        } else {
            for (int i = 0; i < leaves; i++) {
                tree.leaf(splits + i, values[i]);
            }
        }
        tree.finish(0, output);
    }

    private void addLinearLeaves(TreeBuilder tree) throws ModelException {
        checkLength("leaf_const", constants.length, leaves);
        checkLength("num_features", termCounts.length, leaves);
        long terms =
                Arrays.stream(termCounts).mapToLong(Integer::toUnsignedLong).sum();
        checkLength("leaf_features", termFeatures.length, terms);
        checkLength("leaf_coeff", coefficients.length, terms);
        for (int i = 0, from = 0; i < leaves; i++) {
            int to = from + termCounts[i];
            tree.linearLeaf(
                    leaves - 1 + i,
                    values[i],
                    constants[i],
                    Arrays.copyOfRange(termFeatures, from, to),
                    Arrays.copyOfRange(coefficients, from, to));
            from = to;
        }
    }

    /** A negative child is the complement of a leaf's number. */
    private int node(int child) throws ModelException {
        if (child >= leaves - 1 || ~child >= leaves) {
            throw malformed("has the child " + child + ", and " + leaves + " leaves");
        }
        return child < 0 ? leaves - 1 + ~child : child;
    }

    /** Moves a threshold out of the range that counts as zero, so that all of that range goes where zero goes. */
    private static double besideZero(double threshold) {
        if (Math.abs(threshold) <= ZERO) {
            return threshold < 0 ? Math.nextDown(-ZERO) : ZERO;
        }
        return threshold;
    }

    private Missing missing(int decision) throws ModelException {
        boolean goesLeft = (decision & DEFAULT_LEFT) != 0;
        return switch (decision >> 2) {
            case 0 -> Missing.NAN_AS_ZERO;
            case 1 -> goesLeft ? Missing.ZERO_LEFT : Missing.ZERO_RIGHT;
            case 2 -> goesLeft ? Missing.NAN_LEFT : Missing.NAN_RIGHT;
            default -> throw malformed("has the unknown decision_type " + decision);
        };
    }

    /** The threshold of a categorical split is the number of a bitmap. */
    private double[] members(double threshold) throws ModelException {
        int set = (int) threshold;
        if (set < 0
                || set >= setStarts.length - 1
                || setStarts[set] < 0
                || setStarts[set] > setStarts[set + 1]
                || setStarts[set + 1] > setWords.length) {
            throw malformed("splits on set " + set + ", which cat_boundaries and cat_threshold do not have");
        }
        // Each split has a set of its own. Splits that shared a long one would make the load slow.
        wordsRead += setStarts[set + 1] - setStarts[set];
        if (wordsRead > setWords.length) {
            throw malformed("uses a part of cat_threshold for several splits");
        }
        long count = 0;
        for (int i = setStarts[set]; i < setStarts[set + 1]; i++) {
            count += Integer.bitCount(setWords[i]);
        }
        ForestBuilder.checkSize(count);
        double[] members = new double[(int) count];
        for (int i = setStarts[set], found = 0; found < count; i++) {
            for (int bits = setWords[i]; bits != 0; bits &= bits - 1) {
                members[found++] = (double) (i - setStarts[set]) * Integer.SIZE + Integer.numberOfTrailingZeros(bits);
            }
        }
        return members;
    }

    private void checkLength(String key, int length, long expected) throws ModelException {
        if (length != expected) {
            throw malformed("claims " + leaves + " leaves, and has " + length + " values in " + key);
        }
    }

    private ModelException malformed(String problem) {
        return new ModelException("tree " + number + " " + problem);
    }
}
