package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.document.Fields;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.Membership;
import dev.glasshive.forest.engine.Missing;
import dev.glasshive.forest.engine.TreeBuilder;
import dev.glasshive.inference.ModelException;
import java.util.Arrays;
import java.util.Set;

/** Adds one of XGBoost's trees to a forest. */
final class TreeReader {
    private static final Set<String> FIELDS = Set.of(
            "base_weights",
            "categories",
            "categories_nodes",
            "categories_segments",
            "categories_sizes",
            "default_left",
            "id",
            "leaf_weights",
            "left_children",
            "right_children",
            "split_conditions",
            "split_indices",
            "split_type",
            "tree_param");

    private static final int NO_CHILD = -1;

    /** The feature of a node that pruning has removed. Such a node stays in the file. */
    private static final int DELETED = Integer.MAX_VALUE;

    private final Fields tree;
    private final int nodes;
    private final int[] left;
    private final int[] right;
    private final int[] features;
    private final int[] defaultLeft;
    private final float[] conditions;

    TreeReader(Fields tree) throws ModelException {
        tree.allowOnly(FIELDS);
        this.tree = tree;
        this.nodes = tree.object("tree_param").count("num_nodes");
        this.left = perNode("left_children");
        this.right = perNode("right_children");
        this.features = perNode("split_indices");
        this.defaultLeft = perNode("default_left");
        this.conditions = tree.floats("split_conditions");
        checkLength("split_conditions", conditions.length, nodes);
    }

    /** Whether the leaves' values are in base_weights, as they are for the vector leaves of earlier releases. */
    static boolean needsBaseWeights(Fields tree) throws ModelException {
        return leafSize(tree) > 1 && !tree.has("leaf_weights");
    }

    /** Each leaf is multiplied by the weight, which is 1 but under dart. */
    void addTo(ForestBuilder forest, int output, float weight) throws ModelException, CycleException {
        TreeBuilder builder = forest.newTree(nodes);
        int leafSize = leafSize(tree);
        int[] types = tree.has("split_type") ? perNode("split_type") : new int[nodes];
        boolean hasSets = false;
        for (int node = 0; node < nodes; node++) {
            if (left[node] == NO_CHILD) {
                if (leafSize <= 1) {
                    builder.leaf(node, conditions[node] * weight);
                }
            } else if (types[node] == 1) {
                hasSets = true;
            } else if (types[node] != 0) {
                throw tree.problem("split_type", "has the unknown type " + types[node]);
            } else if (features[node] != DELETED) {
                Missing missing = defaultLeft[node] != 0 ? Missing.NAN_LEFT : Missing.NAN_RIGHT;
                builder.splitBelow(node, features[node], conditions[node], missing, left[node], right[node]);
            }
        }
        if (hasSets) {
            addSets(builder, types);
        }
        if (leafSize > 1) {
            addVectorLeaves(builder, leafSize, weight);
        }
        builder.finish(0, output);
    }

    /** A member of the set goes right. */
    private void addSets(TreeBuilder builder, int[] types) throws ModelException {
        int[] splits = tree.ints("categories_nodes");
        int[] starts = tree.ints("categories_segments");
        int[] sizes = tree.ints("categories_sizes");
        int[] categories = tree.ints("categories");
        checkLength("categories_segments", starts.length, splits.length);
        checkLength("categories_sizes", sizes.length, splits.length);
        for (int i = 0; i < splits.length; i++) {
            int node = splits[i];
            if (node < 0
                    || node >= nodes
                    || starts[i] < 0
                    || sizes[i] < 0
                    || sizes[i] > categories.length - starts[i]) {
                throw tree.problem("categories_nodes", "refers to a node or categories that the tree does not have");
            }
            if (left[node] != NO_CHILD && types[node] == 1) {
                double[] members = Arrays.stream(categories, starts[i], starts[i] + sizes[i])
                        .filter(category -> category >= 0)
                        .asDoubleStream()
                        .toArray();
                builder.splitOnSet(
                        node,
                        features[node],
                        members,
                        Membership.FLOORED,
                        defaultLeft[node] == 0,
                        right[node],
                        left[node]);
            }
        }
    }

    private void addVectorLeaves(TreeBuilder builder, int size, float weight) throws ModelException {
        boolean byNode = needsBaseWeights(tree);
        String key = byNode ? "base_weights" : "leaf_weights";
        float[] weights = tree.floats(key);
        for (int node = 0; node < nodes; node++) {
            if (left[node] == NO_CHILD) {
                long start = (long) (byNode ? node : right[node]) * size;
                if (start < 0 || start + size > weights.length) {
                    throw tree.problem(key, "has no values for node " + node);
                }
                double[] values = new double[size];
                for (int i = 0; i < size; i++) {
                    values[i] = weights[(int) start + i] * weight;
                }
                builder.vectorLeaf(node, values);
            }
        }
    }

    private static int leafSize(Fields tree) throws ModelException {
        return tree.object("tree_param").count("size_leaf_vector", 1);
    }

    private int[] perNode(String key) throws ModelException {
        int[] values = tree.ints(key);
        checkLength(key, values.length, nodes);
        return values;
    }

    private void checkLength(String key, int length, int expected) throws ModelException {
        if (length != expected) {
            throw tree.problem(key, "has " + length + " values, and the tree claims " + expected);
        }
    }
}
