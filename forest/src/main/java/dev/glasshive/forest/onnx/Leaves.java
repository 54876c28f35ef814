package dev.glasshive.forest.onnx;

import dev.glasshive.inference.ModelException;
import java.util.Arrays;

/** The weights that the leaves of an ensemble add to its outputs. Those of one leaf form a list, in the file's order. */
final class Leaves {
    static final int NONE = -1;

    /** For each weight, its output and its value. */
    final int[] outputs;

    final double[] weights;

    /** For each node its first weight, and for each weight the next of the same leaf. */
    final int[] first;

    final int[] next;

    /** @param owners the position of each weight's node */
    Leaves(Node node, TreeLinks links, int[] owners, int[] outputs, double[] weights, int outputCount)
            throws ModelException {
        node.require(weights.length == owners.length, "does not have a weight for each leaf");
        this.outputs = outputs;
        this.weights = weights;
        this.first = new int[links.modes.length];
        this.next = new int[owners.length];
        Arrays.fill(first, NONE);
        for (int i = owners.length - 1; i >= 0; i--) {
            node.require(outputs[i] >= 0 && outputs[i] < outputCount, "has a weight for an output that it lacks");
            node.require(links.modes[owners[i]] == TreeLinks.LEAF, "has a weight on a split");
            next[i] = first[owners[i]];
            first[owners[i]] = i;
        }
        for (int i = 0; i < first.length; i++) {
            node.require(links.modes[i] != TreeLinks.LEAF || first[i] != NONE, "has a leaf without a weight");
        }
    }

    /** The output of a leaf with one weight, or {@link #NONE} if it has several. */
    int onlyOutput(int leaf) {
        return next[first[leaf]] == NONE ? outputs[first[leaf]] : NONE;
    }

    double firstWeight(int leaf) {
        return weights[first[leaf]];
    }

    int count(int leaf) {
        int count = 0;
        for (int i = first[leaf]; i != NONE; i = next[i]) {
            count++;
        }
        return count;
    }

    boolean areEqual(int leaf, int other) {
        int a = first[leaf];
        int b = first[other];
        while (a != NONE && b != NONE && outputs[a] == outputs[b] && weights[a] == weights[b]) {
            a = next[a];
            b = next[b];
        }
        return a == b;
    }
}
