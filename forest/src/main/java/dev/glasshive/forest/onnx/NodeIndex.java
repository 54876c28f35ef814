package dev.glasshive.forest.onnx;

import dev.glasshive.inference.ModelException;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Finds a node's position in the lists of an ensemble from its tree's number and its own. A hash table without boxing. */
final class NodeIndex {
    private final int[] trees;
    private final int[] ids;

    /** A position plus one, or 0 for an empty entry. */
    private final int[] table;

    /** Chosen at random, so that no file can make its nodes collide. */
    private final long multiplier = ThreadLocalRandom.current().nextLong() | 1;

    /** Where each tree starts, if trees and nodes are numbered by position, as most converters do. The table is then empty. */
    private final int @Nullable [] starts;

    NodeIndex(int[] trees, int[] ids) throws ModelException {
        this.trees = trees;
        this.ids = ids;
        this.starts = startsIfInOrder(trees, ids);
        this.table = new int[starts == null ? 4 * Integer.highestOneBit(ids.length) : 0];
        for (int i = 0; starts == null && i < ids.length; i++) {
            int entry = entryOf(trees[i], ids[i]);
            if (table[entry] != 0 || trees[i] < 0) {
                throw new ModelException(
                        "tree " + trees[i] + " has a negative number, or has node " + ids[i] + " twice");
            }
            table[entry] = i + 1;
        }
    }

    int find(int tree, int id) throws ModelException {
        int position;
        if (starts == null) {
            position = table[entryOf(tree, id)] - 1;
        } else {
            boolean known = tree >= 0 && tree < starts.length - 1 && id < starts[tree + 1] - starts[tree];
            position = known ? starts[tree] + id : -1;
        }
        // ONNX Runtime refuses a number that is not below the count of all nodes.
        if (position < 0 || id < 0 || id >= ids.length) {
            throw new ModelException("tree " + tree + " refers to node " + id + ", which it lacks");
        }
        return position;
    }

    private int entryOf(int tree, int id) {
        long hash = ((long) tree << 32 | Integer.toUnsignedLong(id)) * multiplier;
        int entry = (int) (((hash ^ hash >>> 32) * multiplier) >>> 33) & (table.length - 1);
        while (table[entry] != 0 && (trees[table[entry] - 1] != tree || ids[table[entry] - 1] != id)) {
            entry = (entry + 1) & (table.length - 1);
        }
        return entry;
    }

    private static int @Nullable [] startsIfInOrder(int[] trees, int[] ids) {
        int last = trees[trees.length - 1];
        if (last < 0 || last >= trees.length) {
            return null;
        }
        int[] starts = new int[last + 2];
        for (int i = 0, tree = -1; i < ids.length; i++) {
            if (ids[i] == 0 && tree < last) {
                starts[++tree] = i;
            }
            if (tree < 0 || trees[i] != tree || ids[i] != i - starts[tree]) {
                return null;
            }
        }
        starts[last + 1] = ids.length;
        return starts;
    }
}
