package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.Membership;
import dev.glasshive.forest.engine.Missing;
import dev.glasshive.forest.engine.Precision;
import dev.glasshive.forest.engine.TreeBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** Hands the trees of an ensemble to a {@link ForestBuilder}. Its input's type is the forest's precision. */
final class TreeConverter {
    private final Node node;
    private final TreeLinks links;
    private final Splits splits;
    private final Leaves leaves;
    private final SetChains chains;
    private final int outputs;

    /** The positions of the nodes of the tree at hand, under the numbers that they have in the builder. */
    private final int[] reached;

    /** For each position, its number in the tree at hand plus one, or 0. */
    private final int[] numbers;

    /** For each test for equality, the last test of its chain. */
    private final Map<Integer, Integer> chainEnds = new HashMap<>();

    /** The outputs for which every row finds a weight in some tree. */
    private final BitSet alwaysScored = new BitSet();

    TreeConverter(Node node, TreeLinks links, Splits splits, Leaves leaves, int outputs) {
        this.node = node;
        this.links = links;
        this.splits = splits;
        this.leaves = leaves;
        this.chains = new SetChains(node, links, splits, leaves);
        this.outputs = outputs;
        this.reached = new int[links.modes.length];
        this.numbers = new int[links.modes.length];
    }

    /** Adds the step that sums the leaves. */
    Value addTo(GraphPlan plan, Value in) throws ModelException, CycleException {
        Precision precision = in.type() == DataType.FP64 ? Precision.FP64 : Precision.FP32;
        ForestBuilder forest = new ForestBuilder(precision, in.columns(), outputs);
        long total = 0;
        for (int root : links.roots) {
            int size = collect(root);
            convert(forest.newTree(size), size);
            total += size;
            for (int i = 0; i < size; i++) {
                numbers[reached[i]] = 0;
            }
        }
        // ONNX Runtime gives the weights of a leaf that it has left out to the first root, if that is a leaf.
        int root = links.roots[0];
        boolean startsWithLeaf = links.modes[root] == TreeLinks.LEAF || links.ifTrue[root] == links.ifFalse[root];
        node.require(
                !startsWithLeaf || (!chains.joinedAny() && total >= links.modes.length),
                "starts with a tree of one leaf, and has leaves that no row reaches");
        return plan.addForest(in, forest, outputs);
    }

    /** ONNX Runtime treats an output without a weight otherwise than one whose weights add up to 0. */
    boolean scoresEveryOutput() {
        return alwaysScored.cardinality() == outputs;
    }

    /** Numbers the nodes that the root leads to, and returns how many there are. */
    private int collect(int root) throws ModelException {
        int size = reach(root, 0);
        for (int i = 0; i < size; i++) {
            int at = reached[i];
            if (links.modes[at] != TreeLinks.LEAF) {
                int end = at;
                if (splits.testsEquality(at)) {
                    end = chains.endOf(at);
                    chainEnds.put(at, end);
                }
                size = reach(links.ifFalse[end], reach(links.ifTrue[at], size));
            }
        }
        return size;
    }

    private int reach(int position, int size) {
        if (numbers[position] != 0) {
            return size;
        }
        reached[size] = position;
        numbers[position] = size + 1;
        return size + 1;
    }

    private void convert(TreeBuilder tree, int size) throws ModelException, CycleException {
        int output = sharedOutput(size);
        BitSet scored = new BitSet();
        if (output == Leaves.NONE) {
            scored.set(0, outputs);
        } else {
            alwaysScored.set(output);
        }
        for (int i = 0; i < size; i++) {
            int at = reached[i];
            if (links.modes[at] != TreeLinks.LEAF) {
                split(tree, i, at);
            } else if (output != Leaves.NONE) {
                tree.leaf(i, leaves.firstWeight(at));
            } else {
                tree.vectorLeaf(i, vector(at, scored));
            }
        }
        alwaysScored.or(scored);
        tree.finish(0, Math.max(output, 0));
    }

    /** The one output to which all leaves of the tree at hand add, or {@link Leaves#NONE}. */
    private int sharedOutput(int size) {
        int output = Leaves.NONE;
        for (int i = 0; i < size; i++) {
            if (links.modes[reached[i]] == TreeLinks.LEAF) {
                int own = leaves.onlyOutput(reached[i]);
                if (own == Leaves.NONE || (output != Leaves.NONE && own != output)) {
                    return Leaves.NONE;
                }
                output = own;
            }
        }
        return output;
    }

    /** Also takes the outputs for which the leaf has no weight out of {@code scored}. */
    private double[] vector(int leaf, BitSet scored) throws ModelException {
        double[] values = new double[outputs];
        BitSet present = new BitSet(outputs);
        for (int i = leaves.first[leaf]; i != Leaves.NONE; i = leaves.next[i]) {
            node.require(!present.get(leaves.outputs[i]), "has a leaf with two weights for one output");
            present.set(leaves.outputs[i]);
            values[leaves.outputs[i]] = leaves.weights[i];
        }
        scored.and(present);
        return values;
    }

    private void split(TreeBuilder tree, int number, int at) throws ModelException {
        int end = splits.testsEquality(at) ? chainEnds.getOrDefault(at, at) : at;
        int yes = numbers[links.ifTrue[at]] - 1;
        int no = numbers[links.ifFalse[end]] - 1;
        int feature = splits.features[at];
        double threshold = splits.thresholds[at];
        boolean nanIsTrue = splits.nanIsTrue(at);
        Missing trueIsLeft = nanIsTrue ? Missing.NAN_LEFT : Missing.NAN_RIGHT;
        Missing trueIsRight = nanIsTrue ? Missing.NAN_RIGHT : Missing.NAN_LEFT;
        switch (links.modes[at]) {
            case TreeLinks.LEQ -> tree.splitAtMost(number, feature, threshold, trueIsLeft, yes, no);
            case TreeLinks.LT -> tree.splitBelow(number, feature, threshold, trueIsLeft, yes, no);
            case TreeLinks.GTE -> tree.splitBelow(number, feature, threshold, trueIsRight, no, yes);
            case TreeLinks.GT -> tree.splitAtMost(number, feature, threshold, trueIsRight, no, yes);
            // NaN is unequal to every threshold.
            case TreeLinks.NEQ ->
                tree.splitOnSet(number, feature, splits.members(at), Membership.EXACT, false, no, yes);
            default ->
                tree.splitOnSet(
                        number,
                        feature,
                        chains.members(at, end),
                        splits.truncates(at) ? Membership.TRUNCATED : Membership.EXACT,
                        nanIsTrue,
                        yes,
                        no);
        }
    }
}
