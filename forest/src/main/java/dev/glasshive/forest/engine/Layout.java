package dev.glasshive.forest.engine;

/**
 * Where things are in a forest's block of memory. It has four parts:
 *
 * <ul>
 *   <li>The nodes. A node's link has its slot in the low {@code slotBits}, and above them how many nodes further on its
 *       left child is. The right child follows the left. A row goes right if the slot's key is above the node's payload.
 *       A leaf has slot 0, whose key is the lowest, and a distance of 0, so a step from it stays there.
 *   <li>For each tree the root's offset, the depth, and the output with the form of the leaves.
 *   <li>For each slot its feature and {@link Encoding}.
 *   <li>The {@link Extras}.
 * </ul>
 *
 * @param stepsPerRow a bound on the work of one row
 */
record Layout(
        Precision precision,
        int features,
        int outputs,
        int nodes,
        int trees,
        int slots,
        int extraWords,
        int slotBits,
        boolean hasSets,
        boolean hasOnlyScalarLeaves,
        long stepsPerRow) {
    /** How many trees are walked side by side. Their steps are independent, so the processor overlaps the cache misses. */
    static final int LANES = 32;

    static final int FORM_BITS = 2;
    static final int TREE_BYTES = 3 * Integer.BYTES;

    int treeAt(int tree) {
        return nodes * precision.nodeBytes + tree * TREE_BYTES;
    }

    int slotAt(int slot) {
        return treeAt(trees) + slot * Integer.BYTES;
    }

    int extraAt(int word) {
        return slotAt(slots) + word * Long.BYTES;
    }

    int bytes() {
        return extraAt(extraWords);
    }
}
