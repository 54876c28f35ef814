package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the nodes of an ensemble lead to each other, by their positions, checked to have no cycle. Opset 5 lists its leaves
 * apart from its splits; here they follow them.
 */
final class TreeLinks {
    // The modes. The first six have opset 5's numbers.
    static final byte LEQ = 0;
    static final byte LT = 1;
    static final byte GTE = 2;
    static final byte GT = 3;
    static final byte EQ = 4;
    static final byte NEQ = 5;
    static final byte LEAF = 6;

    /** Opset 5 has this as 6. */
    static final byte MEMBER = 7;

    /** The names of the modes before opset 5, by number. */
    private static final byte[][] MODE_NAMES = Stream.of(
                    "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF")
            .map(name -> name.getBytes(StandardCharsets.US_ASCII))
            .toArray(byte[][]::new);

    final byte[] modes;
    final int[] ifTrue;
    final int[] ifFalse;
    final int[] roots;

    /** How many links lead to each node. */
    final int[] parents;

    /** Null in opset 5. */
    final @Nullable NodeIndex index;

    private TreeLinks(byte[] modes, int[] ifTrue, int[] ifFalse, int[] roots, @Nullable NodeIndex index)
            throws CycleException {
        this.modes = modes;
        this.ifTrue = ifTrue;
        this.ifFalse = ifFalse;
        this.roots = roots;
        this.index = index;
        this.parents = new int[modes.length];
        for (int i = 0; i < ifTrue.length; i++) {
            if (modes[i] != LEAF) {
                parents[ifTrue[i]]++;
                parents[ifFalse[i]]++;
            }
        }
        checkForCycle();
    }

    static TreeLinks read(Node node) throws IOException, ModelException, CycleException {
        return node.operator.equals("TreeEnsemble") ? readOpset5(node) : readOlder(node);
    }

    /** The length of the lists whose names start with {@code nodes_}. */
    int listed() {
        return ifTrue.length;
    }

    private static TreeLinks readOlder(Node node) throws IOException, ModelException, CycleException {
        int[] trees = node.get("nodes_treeids").ints(-1);
        int count = trees.length;
        node.require(count > 0, "has no nodes");
        NodeIndex index = new NodeIndex(trees, node.get("nodes_nodeids").ints(count));
        byte[] modes = node.get("nodes_modes").choices(count, MODE_NAMES);
        int[] ifTrue = node.get("nodes_truenodeids").ints(count);
        int[] ifFalse = node.get("nodes_falsenodeids").ints(count);
        IntStream.Builder roots = IntStream.builder();
        for (int i = 0; i < count; i++) {
            if (modes[i] != LEAF) {
                ifTrue[i] = index.find(trees[i], ifTrue[i]);
                ifFalse[i] = index.find(trees[i], ifFalse[i]);
            }
            // A tree's root is the first of its nodes, whatever its number.
            if (i == 0 || trees[i] != trees[i - 1]) {
                roots.add(i);
            }
        }
        TreeLinks links = new TreeLinks(modes, ifTrue, ifFalse, roots.build().toArray(), index);
        for (int i = 1; i < links.roots.length; i++) {
            node.require(trees[links.roots[i]] > trees[links.roots[i - 1]], "does not list its trees in order");
        }
        // ONNX Runtime puts a false child right after its parent, and may refuse one that has several.
        for (int i = 0; i < count; i++) {
            node.require(modes[i] == LEAF || links.parents[ifFalse[i]] == 1, "shares a node that is a false branch");
        }
        return links;
    }

    private static TreeLinks readOpset5(Node node) throws IOException, ModelException, CycleException {
        double[] splitModes = node.vector("nodes_modes", DataType.UINT8);
        int splits = splitModes.length;
        int leaves = node.get("leaf_targetids").ints(-1).length;
        byte[] modes = new byte[splits + leaves];
        Arrays.fill(modes, LEAF);
        for (int i = 0; i < splits; i++) {
            node.require(splitModes[i] >= LEQ && splitModes[i] <= NEQ + 1, "has an unknown mode");
            modes[i] = splitModes[i] > NEQ ? MEMBER : (byte) splitModes[i];
        }
        int[] roots = node.get("tree_roots").ints(-1);
        TreeLinks links = new TreeLinks(
                modes, branches(node, "true", splits, leaves), branches(node, "false", splits, leaves), roots, null);
        node.require(roots.length > 0, "has no trees");
        for (int root : roots) {
            node.require(root >= 0 && root < splits, "has a root that is not one of its nodes");
            // For a tree that is one leaf, ONNX Runtime takes the leaf with the root's number.
            int child = links.ifTrue[root];
            node.require(
                    child < splits || child != links.ifFalse[root] || child == splits + root,
                    "has a tree of one leaf, whose number is not the root's");
        }
        return links;
    }

    private static int[] branches(Node node, String side, int splits, int leaves) throws IOException, ModelException {
        int[] children = node.get("nodes_" + side + "nodeids").ints(splits);
        int[] isLeaf = node.get("nodes_" + side + "leafs").ints(splits);
        for (int i = 0; i < splits; i++) {
            node.require(
                    children[i] >= 0 && children[i] < (isLeaf[i] != 0 ? leaves : splits),
                    "refers to a node that it lacks");
            children[i] += isLeaf[i] != 0 ? splits : 0;
        }
        return children;
    }

    /** Takes away each node that no other leads to, until none is left, or only a cycle and what hangs from it. */
    private void checkForCycle() throws CycleException {
        int[] remaining = parents.clone();
        int[] free = new int[modes.length];
        int count = 0;
        for (int i = 0; i < modes.length; i++) {
            if (remaining[i] == 0) {
                free[count++] = i;
            }
        }
        for (int i = 0; i < count; i++) {
            int node = free[i];
            if (modes[node] != LEAF && --remaining[ifTrue[node]] == 0) {
                free[count++] = ifTrue[node];
            }
            if (modes[node] != LEAF && --remaining[ifFalse[node]] == 0) {
                free[count++] = ifFalse[node];
            }
        }
        if (count < modes.length) {
            throw new CycleException("a tree has a cycle, so a row might never reach a leaf");
        }
    }
}
