package dev.glasshive.forest.onnx;

import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the splits of an ensemble test. A test for equality counts as one for a set of one member. */
final class Splits {
    /** ONNX Runtime compares exactly if a set's members are from 0 to this. In any other it looks up a 32-bit integer. */
    private static final int LARGEST_SMALL_MEMBER = 30;

    /** A longer set of small members may be treated in either way. */
    private static final int SHORT_SET = 28;

    final int[] features;
    final double[] thresholds;

    private final byte[] modes;

    /** Null if NaN takes the false branch everywhere. */
    private final int @Nullable [] nanIsTrue;

    /** By position, for the nodes whose mode is MEMBER. */
    private final Map<Integer, double[]> sets = new HashMap<>();

    private final BitSet truncating = new BitSet();

    Splits(Node node, TreeLinks links, double[] thresholds) throws IOException, ModelException {
        int count = links.listed();
        node.require(thresholds.length == count, "does not have a threshold for each node");
        this.modes = links.modes;
        this.thresholds = thresholds;
        this.features = node.get("nodes_featureids").ints(count);
        String missing = "nodes_missing_value_tracks_true";
        this.nanIsTrue = node.has(missing) ? node.get(missing).ints(count) : null;
        for (int i = 0; i < count; i++) {
            node.require(
                    modes[i] >= TreeLinks.LEAF || !Double.isNaN(thresholds[i]), "has a threshold that is not a number");
        }
    }

    /** Reads opset 5's sets, which follow each other in the order of their nodes and each end with NaN. */
    void readSets(Node node, double[] values) throws ModelException {
        int at = 0;
        for (int i = 0; i < features.length; i++) {
            if (modes[i] == TreeLinks.MEMBER) {
                int start = at;
                while (at < values.length && !Double.isNaN(values[at])) {
                    at++;
                }
                node.require(at > start && at < values.length, "has a set that is empty or does not end with NaN");
                addSet(node, i, Arrays.copyOfRange(values, start, at++));
            }
        }
        node.require(at == values.length, "has more sets than nodes that test for them");
    }

    /** Whether a value loses its fraction before it is looked up in the node's set. */
    boolean truncates(int node) {
        return truncating.get(node);
    }

    boolean nanIsTrue(int split) {
        return nanIsTrue != null && nanIsTrue[split] == 1;
    }

    /** Whether ONNX Runtime runs the node as one or more tests for equality. */
    boolean testsEquality(int node) {
        return modes[node] == TreeLinks.EQ || (modes[node] == TreeLinks.MEMBER && !truncates(node));
    }

    double[] members(int split) {
        double[] set = sets.get(split);
        return set == null ? new double[] {thresholds[split]} : set;
    }

    private void addSet(Node node, int split, double[] members) throws ModelException {
        sets.put(split, members);
        if (Arrays.stream(members).allMatch(member -> member >= 0 && member <= LARGEST_SMALL_MEMBER)) {
            node.require(members.length <= SHORT_SET, "has a long set of small members");
        } else {
            node.require(
                    Arrays.stream(members).allMatch(member -> member == (int) member && member != Integer.MIN_VALUE),
                    "has a set with both fractions and large members");
            truncating.set(split);
        }
    }
}
