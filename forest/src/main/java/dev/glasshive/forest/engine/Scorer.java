package dev.glasshive.forest.engine;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.ModelException;
import java.nio.ByteBuffer;

/**
 * One run of a forest. It takes a group of trees through a block of rows, so that the group stays in the cache, and moves
 * all trees of the group down one level at a time.
 */
final class Scorer {
    private static final int BLOCK_ROWS = 64;

    /** The keys of a block of rows should fit in the cache beside the trees. */
    private static final int BLOCK_KEYS = 4096;

    private static final TreeBuilder.LeafForm[] FORMS = TreeBuilder.LeafForm.values();

    private final Layout layout;
    private final ByteBuffer memory;
    private final Matrix rows;
    private final double[] sums;
    private final int[] roots = new int[Layout.LANES];

    /** The offset of the node that the row has reached in each tree of the group. */
    private final int[] positions = new int[Layout.LANES];

    Scorer(Layout layout, ByteBuffer memory, Matrix rows, double[] sums) {
        this.layout = layout;
        this.memory = memory;
        this.rows = rows;
        this.sums = sums;
    }

    void run(int count, Cancellation cancellation) throws ModelException {
        int blockRows = Math.max(1, Math.min(Math.min(count, BLOCK_ROWS), BLOCK_KEYS / layout.slots()));
        long[][] keys = new long[blockRows][];
        for (int i = 0; i < blockRows; i++) {
            keys[i] = new long[layout.slots()];
        }
        for (int first = 0; first < count; first += blockRows) {
            if (first > 0 && cancellation.isCancelled()) {
                throw new ModelException("the run was cancelled");
            }
            int size = Math.min(blockRows, count - first);
            for (int i = 0; i < size; i++) {
                encode(first + i, keys[i]);
            }
            for (int tree = 0; tree < layout.trees(); tree += Layout.LANES) {
                scoreGroup(tree, Math.min(Layout.LANES, layout.trees() - tree), first, size, keys);
            }
        }
    }

    private void encode(int row, long[] keys) {
        Precision precision = layout.precision();
        int table = layout.slotAt(0);
        keys[0] = precision.lowestKey;
        for (int slot = 1; slot < keys.length; slot++) {
            int entry = memory.getInt(table + slot * Integer.BYTES);
            keys[slot] = Encoding.of(entry).keyOf(rows.get(row, entry >>> Encoding.BITS), precision);
        }
    }

    private void scoreGroup(int firstTree, int lanes, int firstRow, int rowCount, long[][] keys) {
        int table = layout.treeAt(firstTree);
        int depth = 0;
        for (int lane = 0; lane < lanes; lane++) {
            roots[lane] = memory.getInt(table + lane * Layout.TREE_BYTES);
            depth = Math.max(depth, memory.getInt(table + lane * Layout.TREE_BYTES + Integer.BYTES));
        }
        for (int i = 0; i < rowCount; i++) {
            System.arraycopy(roots, 0, positions, 0, lanes);
            if (layout.hasSets()) {
                walkWithSets(keys[i], lanes);
            } else if (layout.precision() == Precision.FP32) {
                walkFloats(keys[i], lanes, depth);
            } else {
                walkDoubles(keys[i], lanes, depth);
            }
            if (layout.outputs() == 1 && layout.hasOnlyScalarLeaves()) {
                addToOnlyOutput(firstRow + i, lanes);
            } else {
                addLeaves(firstRow + i, table, lanes);
            }
        }
    }

    private void walkFloats(long[] keys, int lanes, int depth) {
        ByteBuffer nodes = memory;
        int[] at = positions;
        int slotBits = layout.slotBits();
        int slotMask = (1 << slotBits) - 1;
        for (int level = 0, moved = 1; level < depth && moved != 0; level++) {
            moved = 0;
            for (int lane = 0; lane < lanes; lane++) {
                long node = nodes.getLong(at[lane]);
                int right = (int) (((node >> Integer.SIZE) - keys[(int) node & slotMask]) >>> 63);
                at[lane] += (((int) node >>> slotBits) + right) * 8;
                moved |= (int) node;
            }
        }
    }

    private void walkDoubles(long[] keys, int lanes, int depth) {
        ByteBuffer nodes = memory;
        int[] at = positions;
        int slotBits = layout.slotBits();
        int slotMask = (1 << slotBits) - 1;
        for (int level = 0, moved = 1; level < depth && moved != 0; level++) {
            moved = 0;
            for (int lane = 0; lane < lanes; lane++) {
                int link = nodes.getInt(at[lane]);
                int right = isBelow(nodes.getLong(at[lane] + Integer.BYTES), keys[link & slotMask]);
                at[lane] += ((link >>> slotBits) + right) * 12;
                moved |= link;
            }
        }
    }

    private void walkWithSets(long[] keys, int lanes) {
        int slotMask = (1 << layout.slotBits()) - 1;
        int slotTable = layout.slotAt(0);
        for (int moved = 1; moved != 0; ) {
            moved = 0;
            for (int lane = 0; lane < lanes; lane++) {
                int link = memory.getInt(positions[lane]);
                int slot = link & slotMask;
                long payload = payloadAt(positions[lane]);
                int right = isBelow(payload, keys[slot]);
                if (Encoding.of(memory.getInt(slotTable + slot * Integer.BYTES)).isForSets()) {
                    double value = Double.longBitsToDouble(keys[slot]);
                    right = Extras.contains(memory, layout.extraAt((int) payload), value) ? 0 : 1;
                }
                positions[lane] += ((link >>> layout.slotBits()) + right) * layout.precision().nodeBytes;
                moved |= link;
            }
        }
    }

    /** Returns 1 if a is below b and otherwise 0, with no branch to mispredict, even where the difference overflows. */
    private static int isBelow(long a, long b) {
        long difference = a - b;
        return (int) ((difference ^ ((a ^ b) & (difference ^ a))) >>> 63);
    }

    private void addToOnlyOutput(int row, int lanes) {
        if (layout.precision() == Precision.FP32) {
            float sum = (float) sums[row];
            for (int lane = 0; lane < lanes; lane++) {
                sum += memory.getFloat(positions[lane] + Integer.BYTES);
            }
            sums[row] = sum;
        } else {
            double sum = sums[row];
            for (int lane = 0; lane < lanes; lane++) {
                sum += memory.getDouble(positions[lane] + Integer.BYTES);
            }
            sums[row] = sum;
        }
    }

    private void addLeaves(int row, int table, int lanes) {
        int first = row * layout.outputs();
        for (int lane = 0; lane < lanes; lane++) {
            int entry = memory.getInt(table + lane * Layout.TREE_BYTES + 2 * Integer.BYTES);
            int output = first + (entry >>> Layout.FORM_BITS);
            long payload = payloadAt(positions[lane]);
            switch (FORMS[entry & ((1 << Layout.FORM_BITS) - 1)]) {
                case SCALAR -> add(output, layout.precision().valueOf(payload));
                case LINEAR -> add(output, Extras.linearValue(memory, layout.extraAt((int) payload), rows, row));
                case VECTOR -> {
                    for (int i = 0; i < layout.outputs(); i++) {
                        add(first + i, memory.getDouble(layout.extraAt((int) payload + i)));
                    }
                }
            }
        }
    }

    private void add(int index, double value) {
        sums[index] = layout.precision().round(sums[index] + value);
    }

    private long payloadAt(int node) {
        int at = node + Integer.BYTES;
        return layout.precision() == Precision.FP32 ? memory.getInt(at) : memory.getLong(at);
    }
}
