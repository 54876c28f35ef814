package dev.glasshive.forest.engine;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.ModelException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;

/**
 * One run of a forest. It takes a group of trees through a block of rows, so that the group stays in the cache, and moves
 * all trees of the group down one level at a time.
 *
 * <p>Each array of keys has a power of two as its length. An index that is masked by such a length needs no check of its
 * bounds, which saves a third of a step's time.
 */
final class Scorer {
    private static final int BLOCK_ROWS = 64;

    /** The keys of a block of rows should fit in the cache beside the trees. */
    private static final int BLOCK_KEYS = 4096;

    private static final TreeBuilder.LeafForm[] FORMS = TreeBuilder.LeafForm.values();

    private final Layout layout;
    private final ByteBuffer memory;
    private final LongBuffer floatNodes;
    private final Matrix rows;
    private final double[] sums;

    /** The node that the row has reached in each lane. */
    private final int[] positions;

    Scorer(Layout layout, ByteBuffer memory, Matrix rows, double[] sums) {
        this.layout = layout;
        this.memory = memory;
        this.floatNodes = memory.asLongBuffer();
        this.rows = rows;
        this.sums = sums;
        this.positions = new int[Math.min(Layout.LANES, layout.trees())];
    }

    void run(int count, Cancellation cancellation) throws ModelException {
        int blockRows = Math.max(1, Math.min(Math.min(count, BLOCK_ROWS), BLOCK_KEYS >> layout.slotBits()));
        long[][] keys = new long[blockRows][];
        for (int i = 0; i < blockRows; i++) {
            keys[i] = new long[1 << layout.slotBits()];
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
                for (int i = 0; i < size; i++) {
                    score(tree, first + i, keys[i]);
                }
            }
        }
    }

    private void encode(int row, long[] keys) {
        Precision precision = layout.precision();
        int table = layout.slotAt(0);
        keys[0] = precision.lowestKey;
        for (int slot = 1, slots = layout.slots(); slot < slots; slot++) {
            int entry = memory.getInt(table + slot * Integer.BYTES);
            double value = rows.get(row, entry >>> Encoding.BITS);
            keys[slot] = Encoding.keepsEveryNumber(entry) && !Double.isNaN(value)
                    ? precision.keyOf(value)
                    : Encoding.of(entry).keyOf(value, precision);
        }
    }

    private void score(int firstTree, int row, long[] keys) {
        int trees = Math.min(Layout.LANES, layout.trees() - firstTree);
        startAtRoots(layout.rootAt(firstTree), trees);
        long counts = memory.getLong(layout.levelCountsAt(firstTree / Layout.LANES));
        int lanes = 0;
        for (int level = 0; level < Layout.COUNTED_LEVELS; level++, counts >>>= Byte.SIZE) {
            lanes = (int) counts & 0xff;
            if (lanes == 0) {
                break;
            }
            step(keys, lanes);
        }
        // A row seldom takes the longest path of a deep tree, so from here on the lanes that have arrived drop out.
        while (lanes > 0) {
            if (linkOf(positions[lanes - 1]) == 0) {
                lanes--;
            } else {
                step(keys, lanes);
            }
        }
        if (layout.outputs() == 1 && layout.hasOnlyScalarLeaves()) {
            addToOnlyOutput(row, layout.treeAt(firstTree), trees);
        } else {
            addLeaves(row, layout.treeAt(firstTree), trees);
        }
    }

    private void startAtRoots(int table, int lanes) {
        for (int lane = 0; lane < lanes; lane++) {
            positions[lane] = memory.getInt(table + lane * Integer.BYTES);
        }
    }

    private void step(long[] keys, int lanes) {
        if (layout.hasSets()) {
            stepWithSets(keys, lanes);
        } else if (layout.precision() == Precision.FP32) {
            stepInFloats(floatNodes, positions, keys, lanes, layout.slotBits());
        } else {
            stepInDoubles(memory, positions, keys, lanes, layout.slotBits());
        }
    }

    private static void stepInFloats(LongBuffer nodes, int[] at, long[] keys, int lanes, int slotBits) {
        for (int lane = 0; lane < lanes; lane++) {
            long node = nodes.get(at[lane]);
            int right = (int) (((node >> Integer.SIZE) - keys[(int) node & (keys.length - 1)]) >>> 63);
            at[lane] += ((int) node >>> slotBits) + right;
        }
    }

    private static void stepInDoubles(ByteBuffer nodes, int[] at, long[] keys, int lanes, int slotBits) {
        for (int lane = 0; lane < lanes; lane++) {
            int offset = at[lane] * (Integer.BYTES + Double.BYTES);
            int link = nodes.getInt(offset);
            int right = isBelow(nodes.getLong(offset + Integer.BYTES), keys[link & (keys.length - 1)]);
            at[lane] += (link >>> slotBits) + right;
        }
    }

    private void stepWithSets(long[] keys, int lanes) {
        int slotTable = layout.slotAt(0);
        for (int lane = 0; lane < lanes; lane++) {
            int link = linkOf(positions[lane]);
            int slot = link & (keys.length - 1);
            long payload = payloadOf(positions[lane]);
            int right = isBelow(payload, keys[slot]);
            if (Encoding.of(memory.getInt(slotTable + slot * Integer.BYTES)).isForSets()) {
                double value = Double.longBitsToDouble(keys[slot]);
                right = Extras.contains(memory, layout.extraAt((int) payload), value) ? 0 : 1;
            }
            positions[lane] += (link >>> layout.slotBits()) + right;
        }
    }

    /** Returns 1 if a is below b and otherwise 0, with no branch to mispredict, even where the difference overflows. */
    private static int isBelow(long a, long b) {
        long difference = a - b;
        return (int) ((difference ^ ((a ^ b) & (difference ^ a))) >>> 63);
    }

    /** With one output and scalar leaves, a tree's entry is just its lane. */
    private void addToOnlyOutput(int row, int table, int trees) {
        if (layout.precision() == Precision.FP32) {
            float sum = (float) sums[row];
            for (int tree = 0; tree < trees; tree++) {
                long leaf = floatNodes.get(positions[memory.getInt(table + tree * Integer.BYTES)]);
                sum += Float.intBitsToFloat((int) (leaf >> Integer.SIZE));
            }
            sums[row] = sum;
        } else {
            double sum = sums[row];
            for (int tree = 0; tree < trees; tree++) {
                sum += Double.longBitsToDouble(payloadOf(positions[memory.getInt(table + tree * Integer.BYTES)]));
            }
            sums[row] = sum;
        }
    }

    private void addLeaves(int row, int table, int trees) {
        int first = row * layout.outputs();
        for (int tree = 0; tree < trees; tree++) {
            int entry = memory.getInt(table + tree * Integer.BYTES);
            int output = first + (entry >>> Layout.LANE_BITS >>> Layout.FORM_BITS);
            long payload = payloadOf(positions[entry & (Layout.LANES - 1)]);
            switch (FORMS[entry >>> Layout.LANE_BITS & ((1 << Layout.FORM_BITS) - 1)]) {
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

    private int linkOf(int node) {
        return memory.getInt(node * layout.precision().nodeBytes);
    }

    private long payloadOf(int node) {
        int at = node * layout.precision().nodeBytes + Integer.BYTES;
        return layout.precision() == Precision.FP32 ? memory.getInt(at) : memory.getLong(at);
    }
}
