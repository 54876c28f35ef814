package dev.glasshive.forest.onnx;

import dev.glasshive.inference.ModelException;
import java.util.Arrays;
import java.util.stream.DoubleStream;

/**
 * Finds the chains of tests for equality that stand for one set. LightGBM's converter writes a set of categories as such a
 * chain, with a copy of the same subtree under each test.
 *
 * <p>ONNX Runtime joins these chains too, but compares the subtrees only in part: it ignores where NaN goes, and all of a
 * leaf but its first weight. An ensemble in which that might join what differs is declined.
 */
final class SetChains {
    private static final int STEPS_PER_NODE = 64;

    private final Node node;
    private final TreeLinks links;
    private final Splits splits;
    private final Leaves leaves;

    /** The pairs of nodes that are still to be compared. */
    private int[] pending = new int[0];

    /** Subtrees can be shared, so that comparing them would take exponential time. */
    private long stepsLeft;

    private boolean joinedAny;

    SetChains(Node node, TreeLinks links, Splits splits, Leaves leaves) {
        this.node = node;
        this.links = links;
        this.splits = splits;
        this.leaves = leaves;
        this.stepsLeft = (long) STEPS_PER_NODE * (links.modes.length + leaves.weights.length);
    }

    boolean joinedAny() {
        return joinedAny;
    }

    /** The last test of the chain that starts at this one, which may be itself. */
    int endOf(int head) throws ModelException {
        int end = head;
        for (int next = links.ifFalse[end]; continues(head, next); next = links.ifFalse[end]) {
            end = next;
            joinedAny = true;
        }
        return end;
    }

    double[] members(int head, int end) {
        DoubleStream.Builder members = DoubleStream.builder();
        for (int test = head; test != links.ifFalse[end]; test = links.ifFalse[test]) {
            Arrays.stream(splits.members(test)).forEach(members);
        }
        return members.build().toArray();
    }

    private boolean continues(int head, int next) throws ModelException {
        if (!splits.testsEquality(next) || splits.features[next] != splits.features[head]) {
            return false;
        }
        // If NaN takes the first true branch, it never comes to the second test.
        boolean equal = splits.nanIsTrue(head) || !splits.nanIsTrue(next);
        for (int size = push(0, links.ifTrue[head], links.ifTrue[next]); size > 0; ) {
            int a = pending[--size];
            int b = pending[--size];
            spend(1);
            if (a == b) {
                continue;
            }
            if (!lookAlike(a, b)) {
                return false;
            }
            if (links.modes[a] == TreeLinks.LEAF) {
                spend(leaves.count(a));
                equal &= leaves.areEqual(a, b);
            } else if (!haveSameMembers(a, b)) {
                equal = false;
            } else {
                equal &= splits.nanIsTrue(a) == splits.nanIsTrue(b);
                size = push(push(size, links.ifTrue[a], links.ifTrue[b]), links.ifFalse[a], links.ifFalse[b]);
            }
        }
        node.require(
                equal, "has tests for equality whose subtrees ONNX Runtime may take for the same, though they differ");
        return true;
    }

    private boolean lookAlike(int a, int b) {
        if (splits.truncates(a) || splits.truncates(b)) {
            return splits.truncates(a) && splits.truncates(b) && splits.features[a] == splits.features[b];
        }
        if (splits.testsEquality(a) && splits.testsEquality(b)) {
            return splits.features[a] == splits.features[b] && splits.members(a)[0] == splits.members(b)[0];
        }
        if (links.modes[a] != links.modes[b]) {
            return false;
        }
        return links.modes[a] == TreeLinks.LEAF
                ? leaves.firstWeight(a) == leaves.firstWeight(b)
                : splits.features[a] == splits.features[b] && splits.thresholds[a] == splits.thresholds[b];
    }

    private boolean haveSameMembers(int a, int b) throws ModelException {
        double[] members = splits.members(a);
        spend(members.length);
        return Arrays.equals(members, splits.members(b));
    }

    private void spend(int steps) throws ModelException {
        stepsLeft -= steps;
        node.require(stepsLeft >= 0, "has chains of tests for equality that take too long to compare");
    }

    private int push(int size, int a, int b) {
        if (size == pending.length) {
            pending = Arrays.copyOf(pending, 2 * size + 16);
        }
        pending[size] = a;
        pending[size + 1] = b;
        return size + 2;
    }
}
