package dev.glasshive.forest.engine;

/**
 * Where things are in a forest's block of memory. Its trees are walked in groups of {@link #LANES}, and within a group the
 * deepest has the first lane. The block has these parts:
 *
 * <ul>
 *   <li>The nodes. A node's link has its slot in the low {@code slotBits}, and above them how many nodes further on its
 *       left child is. The right child follows the left. A row goes right if the slot's key is above the node's payload.
 *       A leaf has slot 0, whose key is the lowest, and a distance of 0, so a step from it stays there.
 *   <li>For each group and each of the first {@link #COUNTED_LEVELS}, a byte that says how many trees go deeper.
 *   <li>For each lane, its tree's root.
 *   <li>For each tree, in the order of summing: its output, the form of its leaves and its lane.
 *   <li>For each slot, its feature and {@link Encoding}.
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
    static final int LANE_BITS = 6;

    /** How many trees are walked side by side. Their steps are independent, so the processor overlaps the cache misses. */
    static final int LANES = 1 << LANE_BITS;

    static final int COUNTED_LEVELS = Long.BYTES;
    static final int FORM_BITS = 2;

    int levelCountsAt(int group) {
        return nodes * precision.nodeBytes + group * Long.BYTES;
    }

    int rootAt(int lane) {
        return levelCountsAt((trees + LANES - 1) / LANES) + lane * Integer.BYTES;
    }

    int treeAt(int tree) {
        return rootAt(trees) + tree * Integer.BYTES;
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
