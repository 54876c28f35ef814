package dev.glasshive.forest.engine;

import dev.glasshive.inference.ModelException;
import java.util.Arrays;

/**
 * Takes the nodes of one tree, in any order and under the file's own numbers, and checks each. A node that the root does
 * not reach may be left out, and a node may have several parents.
 */
public final class TreeBuilder {
    private static final byte UNSET = 0;
    private static final byte SPLIT = 1;
    private static final byte LEAF = 2;

    private final ForestBuilder forest;
    private final int number;
    private final byte[] kinds;
    private final int[] slots;
    private final long[] payloads;

    /** The left and the right child of each node. */
    private final int[] children;

    private int leafForms;

    /** What a leaf's payload is. All leaves of a tree have one form. */
    enum LeafForm {
        SCALAR,
        VECTOR,
        LINEAR
    }

    TreeBuilder(ForestBuilder forest, int number, int nodes) {
        this.forest = forest;
        this.number = number;
        this.kinds = new byte[nodes];
        this.slots = new int[nodes];
        this.payloads = new long[nodes];
        this.children = new int[2 * nodes];
    }

    /** A value goes left if it is below the threshold. */
    public void splitBelow(int node, int feature, double threshold, Missing missing, int left, int right)
            throws ModelException {
        split(node, feature, missing.encoding, highestKeyGoingLeft(threshold, 1), left, right);
    }

    /** A value goes left if it is at most the threshold. */
    public void splitAtMost(int node, int feature, double threshold, Missing missing, int left, int right)
            throws ModelException {
        split(node, feature, missing.encoding, highestKeyGoingLeft(threshold, 0), left, right);
    }

    /** A value goes to the node {@code in} if it is one of the members, and otherwise to {@code out}. */
    public void splitOnSet(
            int node, int feature, double[] members, Membership membership, boolean nanIsMember, int in, int out)
            throws ModelException {
        forest.reserve(members.length);
        split(node, feature, membership.encoding, forest.extras.addSet(members, nanIsMember), in, out);
    }

    /** A leaf that adds to the tree's output. */
    public void leaf(int node, double value) throws ModelException {
        leaf(node, LeafForm.SCALAR, forest.precision.bitsOf(value));
    }

    /** A leaf that adds to every output. */
    public void vectorLeaf(int node, double[] values) throws ModelException {
        if (values.length != forest.outputs) {
            throw malformed(
                    "has a leaf of " + values.length + " values, and the model has " + forest.outputs + " outputs");
        }
        forest.reserve(values.length);
        leaf(node, LeafForm.VECTOR, forest.extras.addVector(values));
    }

    /** A leaf that adds the constant and each feature times its coefficient, or the fallback if one of them is NaN. */
    public void linearLeaf(int node, double fallback, double constant, int[] features, double[] coefficients)
            throws ModelException {
        if (features.length != coefficients.length) {
            throw malformed(
                    "has a leaf of " + features.length + " features and " + coefficients.length + " coefficients");
        }
        for (int feature : features) {
            checkFeature(feature);
        }
        forest.reserve(2L * features.length);
        leaf(node, LeafForm.LINEAR, forest.extras.addLinear(fallback, constant, features, coefficients));
    }

    /**
     * Adds the tree to the forest. Trees are summed in the order of these calls.
     *
     * @param output the output to which its leaves add; with vector leaves, 0
     * @throws CycleException if a node is its own descendant
     */
    public void finish(int root, int output) throws ModelException, CycleException {
        checkNode(root);
        if (output < 0 || output >= forest.outputs) {
            throw malformed("is for output " + output + ", and the model has " + forest.outputs);
        }
        int[] heights = new int[kinds.length];
        int[] order = splitsChildrenFirst(root, heights);
        if (Integer.bitCount(leafForms) != 1) {
            throw malformed("mixes leaves of different kinds");
        }
        // A split's two children lie side by side, after every node that leads to them, so each step moves forward.
        int[] childrenAt = new int[kinds.length];
        for (int i = 0; i < order.length; i++) {
            childrenAt[order[order.length - 1 - i]] = 1 + 2 * i;
        }
        forest.startTree(
                LeafForm.values()[Integer.numberOfTrailingZeros(leafForms)], output, heights[root], order.length);
        emit(root, 0, childrenAt);
        for (int i = order.length - 1; i >= 0; i--) {
            emit(children[2 * order[i]], childrenAt[order[i]], childrenAt);
            emit(children[2 * order[i] + 1], childrenAt[order[i]] + 1, childrenAt);
        }
    }

    private void emit(int node, int position, int[] childrenAt) {
        forest.addNode(slots[node], kinds[node] == LEAF ? 0 : childrenAt[node] - position, payloads[node]);
    }

    /** Searches depth first, on a stack of its own since a tree may be deeper than the thread's. Fills in each split's height. */
    private int[] splitsChildrenFirst(int root, int[] heights) throws ModelException, CycleException {
        int onPath = -1;
        int[] order = new int[kinds.length];
        int[] path = new int[kinds.length];
        int ordered = 0;
        int depth = 0;
        if (isSplit(root)) {
            path[depth++] = root;
            heights[root] = onPath;
        }
        while (depth > 0) {
            int node = path[depth - 1];
            int left = children[2 * node];
            int right = children[2 * node + 1];
            if (heights[left] == onPath || heights[right] == onPath) {
                throw new CycleException("tree " + number + " has a cycle through node " + node);
            }
            int next = isSplit(left) && heights[left] == 0 ? left : isSplit(right) && heights[right] == 0 ? right : -1;
            if (next >= 0) {
                path[depth++] = next;
                heights[next] = onPath;
            } else {
                heights[node] = 1 + Math.max(heights[left], heights[right]);
                order[ordered++] = node;
                depth--;
            }
        }
        return Arrays.copyOf(order, ordered);
    }

    private boolean isSplit(int node) throws ModelException {
        if (kinds[node] == UNSET) {
            throw malformed("leads to node " + node + ", which is neither a split nor a leaf");
        }
        return kinds[node] == SPLIT;
    }

    /** No number is below a NaN, or at most one. */
    private long highestKeyGoingLeft(double threshold, int below) {
        return Double.isNaN(threshold) ? forest.precision.lowestKey : forest.precision.keyOf(threshold) - below;
    }

    private void split(int node, int feature, Encoding encoding, long payload, int left, int right)
            throws ModelException {
        checkFeature(feature);
        checkNode(left);
        checkNode(right);
        set(node, SPLIT, payload);
        slots[node] = forest.slotOf(feature, encoding);
        children[2 * node] = left;
        children[2 * node + 1] = right;
    }

    private void leaf(int node, LeafForm form, long payload) throws ModelException {
        set(node, LEAF, payload);
        leafForms |= 1 << form.ordinal();
    }

    private void set(int node, byte kind, long payload) throws ModelException {
        checkNode(node);
        if (kinds[node] != UNSET) {
            throw malformed("has node " + node + " twice");
        }
        kinds[node] = kind;
        payloads[node] = payload;
    }

    private void checkNode(int node) throws ModelException {
        if (node < 0 || node >= kinds.length) {
            throw malformed("refers to node " + node + ", and has " + kinds.length + " nodes");
        }
    }

    private void checkFeature(int feature) throws ModelException {
        if (feature < 0 || feature >= forest.features) {
            throw malformed("uses feature " + feature + ", and the model has " + forest.features + " features");
        }
    }

    private ModelException malformed(String problem) {
        return new ModelException("tree " + number + " " + problem);
    }
}
