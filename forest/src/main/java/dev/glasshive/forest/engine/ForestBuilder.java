package dev.glasshive.forest.engine;

import dev.glasshive.inference.ModelException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Collects trees on the heap, and then packs them into one block outside it. {@link Layout} describes the block. */
public final class ForestBuilder {
    public static final int MAX_FEATURES = 1 << 24;
    public static final int MAX_OUTPUTS = 1 << 16;

    /** The most nodes and further values of one forest. A load takes some 64 bytes of the server's heap for each. */
    public static final int MAX_VALUES =
            (int) Math.min(1 << 25, Runtime.getRuntime().maxMemory() / 512);

    private static final int RECENT = 509;

    final Precision precision;
    final int features;
    final int outputs;
    final Extras extras = new Extras();

    private final List<Tree> trees = new ArrayList<>();

    /** Slot 0 is that of the leaves, and has no entry. */
    private final Map<Integer, Integer> slotsByEntry = new HashMap<>();

    /** A cache in front of that map, which would box a key for each split. */
    private final int[] recentEntries = new int[RECENT];

    private final int[] recentSlots = new int[RECENT];

    private int[] slots = new int[0];
    private int[] jumps = new int[0];
    private long[] payloads = new long[0];
    private int nodes;
    private int longestJump;
    private int treesBegun;
    private long reserved;

    private record Tree(int root, TreeBuilder.LeafForm form, int output, int depth) {}

    public ForestBuilder(Precision precision, long features, long outputs) throws ModelException {
        if (features < 1 || features > MAX_FEATURES) {
            throw new ModelException("it has " + features + " features; expected 1 to " + MAX_FEATURES);
        }
        if (outputs < 1 || outputs > MAX_OUTPUTS) {
            throw new ModelException("it has " + outputs + " outputs; expected 1 to " + MAX_OUTPUTS);
        }
        this.precision = precision;
        this.features = (int) features;
        this.outputs = (int) outputs;
    }

    /** Refuses a count that is past {@link #MAX_VALUES}. A reader calls this before it allocates by a count. */
    public static void checkSize(long values) throws ModelException {
        if (values > MAX_VALUES) {
            throw new ModelException("it has more than " + MAX_VALUES + " nodes or values, the most that one forest may"
                    + " have with this heap; raise -Xmx in JAVA_OPTS");
        }
    }

    /** Starts a tree whose nodes are numbered from 0. */
    public TreeBuilder newTree(int nodeCount) throws ModelException {
        if (nodeCount < 1) {
            throw new ModelException("tree " + treesBegun + " has no nodes");
        }
        reserve(nodeCount);
        return new TreeBuilder(this, treesBegun++, nodeCount);
    }

    /** The bytes that {@link #build} will allocate. */
    public int bytes() throws ModelException {
        return layout().bytes();
    }

    /** The caller must close the forest. */
    public Forest build() throws ModelException {
        Layout layout = layout();
        DirectMemory memory = DirectMemory.allocate(layout.bytes());
        ByteBuffer out = memory.buffer();
        for (int i = 0; i < nodes; i++) {
            out.putInt(jumps[i] << layout.slotBits() | slots[i]);
            if (precision == Precision.FP32) {
                out.putInt((int) payloads[i]);
            } else {
                out.putLong(payloads[i]);
            }
        }
        for (int first = 0; first < trees.size(); first += Layout.LANES) {
            writeGroup(first, layout, out);
        }
        out.position(layout.slotAt(0));
        int[] entries = new int[layout.slots()];
        slotsByEntry.forEach((entry, slot) -> entries[slot] = entry);
        for (int entry : entries) {
            out.putInt(entry);
        }
        extras.writeTo(out);
        out.rewind();
        return new Forest(layout, memory);
    }

    void reserve(long values) throws ModelException {
        reserved += values;
        checkSize(reserved);
    }

    int slotOf(int feature, Encoding encoding) {
        int entry = encoding.slotEntry(feature);
        int at = entry % RECENT;
        if (recentSlots[at] == 0 || recentEntries[at] != entry) {
            recentEntries[at] = entry;
            recentSlots[at] = slotsByEntry.computeIfAbsent(entry, absent -> slotsByEntry.size() + 1);
        }
        return recentSlots[at];
    }

    void startTree(TreeBuilder.LeafForm form, int output, int depth, int splits) {
        trees.add(new Tree(nodes, form, output, depth));
        int needed = nodes + 1 + 2 * splits;
        if (needed > slots.length) {
            int capacity = Math.max(needed, 2 * nodes);
            slots = Arrays.copyOf(slots, capacity);
            jumps = Arrays.copyOf(jumps, capacity);
            payloads = Arrays.copyOf(payloads, capacity);
        }
    }

    void addNode(int slot, int jump, long payload) {
        slots[nodes] = slot;
        jumps[nodes] = jump;
        payloads[nodes++] = payload;
        longestJump = Math.max(longestJump, jump);
    }

    private void writeGroup(int first, Layout layout, ByteBuffer out) {
        int[] deepestFirst = new int[Math.min(Layout.LANES, trees.size() - first)];
        Arrays.setAll(deepestFirst, i -> -trees.get(first + i).depth << Layout.LANE_BITS | i);
        Arrays.sort(deepestFirst);
        long levelCounts = 0;
        for (int lane = 0; lane < deepestFirst.length; lane++) {
            int number = first + (deepestFirst[lane] & (Layout.LANES - 1));
            Tree tree = trees.get(number);
            out.putInt(layout.rootAt(first + lane), tree.root);
            out.putInt(
                    layout.treeAt(number),
                    (tree.output << Layout.FORM_BITS | tree.form.ordinal()) << Layout.LANE_BITS | lane);
            for (int level = 0; level < Math.min(tree.depth, Layout.COUNTED_LEVELS); level++) {
                levelCounts += 1L << (level * Byte.SIZE);
            }
        }
        out.putLong(layout.levelCountsAt(first / Layout.LANES), levelCounts);
    }

    private Layout layout() throws ModelException {
        int slotBits = Integer.SIZE - Integer.numberOfLeadingZeros(slotsByEntry.size());
        if (Integer.numberOfLeadingZeros(longestJump) < slotBits) {
            throw new ModelException("it has a tree of over " + longestJump + " nodes and splits on up to "
                    + slotsByEntry.size() + " features; the product of the two must be under 2^30");
        }
        boolean scalar = trees.stream().allMatch(tree -> tree.form == TreeBuilder.LeafForm.SCALAR);
        long steps = slotsByEntry.size() + outputs + (scalar ? 0L : (long) trees.size() * extras.widestLeaf());
        for (int first = 0; first < trees.size(); first += Layout.LANES) {
            List<Tree> group = trees.subList(first, Math.min(trees.size(), first + Layout.LANES));
            steps += group.size()
                    * (1L + group.stream().mapToInt(Tree::depth).max().orElse(0));
        }
        return new Layout(
                precision,
                features,
                outputs,
                nodes,
                trees.size(),
                slotsByEntry.size() + 1,
                extras.size(),
                slotBits,
                slotsByEntry.keySet().stream()
                        .anyMatch(entry -> Encoding.of(entry).isForSets()),
                scalar,
                steps);
    }
}
