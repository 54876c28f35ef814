package dev.glasshive.forest.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Await;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ForestTest {
    @Property(tries = 400, seed = "1")
    void sumsAreThoseOfAPlainWalk(@ForAll long seed, @ForAll Precision precision, @ForAll boolean doubleInputs)
            throws Exception {
        Random random = new Random(seed);
        int features = 1 + random.nextInt(random.nextInt(8) == 0 ? 700 : 6);
        int outputs = random.nextBoolean() ? 1 : 1 + random.nextInt(4);
        boolean sets = random.nextBoolean();
        int leafForms = 1 + random.nextInt(3);
        ForestBuilder builder = new ForestBuilder(precision, features, outputs);
        List<PlainTree> trees = new ArrayList<>();
        for (int i = random.nextInt(80); i > 0; i--) {
            trees.add(new PlainTree(builder, sets, TreeBuilder.LeafForm.values()[random.nextInt(leafForms)], random));
        }
        int rows = random.nextInt(140);
        double[] values = new double[rows * features];
        Arrays.setAll(values, i -> doubleInputs ? PlainTree.value(random) : (float) PlainTree.value(random));
        double[] sums =
                random.doubles(rows * (long) outputs).map(precision::round).toArray();
        double[] expected = sums.clone();
        for (int row = 0; row < rows; row++) {
            double[] input = Arrays.copyOfRange(values, row * features, (row + 1) * features);
            for (PlainTree tree : trees) {
                tree.add(input, expected, row * outputs);
            }
        }

        try (Forest forest = builder.build()) {
            forest.addScores(tensor(doubleInputs, values), sums, new Cancellation());
        }

        assertThat(Arrays.mismatch(sums, expected)).isEqualTo(-1);
    }

    @Test
    void aTreeMayBeDeeperThanTheStack() throws Exception {
        double[] sums = new double[3];
        try (Forest forest = chain(100_000)) {
            forest.addScores(tensor(true, -1, 76_543.5, 1e9), sums, new Cancellation());
        }
        assertThat(sums).containsExactly(0, 76_544, 100_000);
    }

    @Test
    void sharedNodesAreStoredOnceForEachParent() throws Exception {
        ForestBuilder builder = new ForestBuilder(Precision.FP32, 1, 1);
        TreeBuilder tree = builder.newTree(201);
        for (int node = 0; node < 200; node++) {
            tree.splitBelow(node, 0, node, Missing.NAN_LEFT, node + 1, node + 1);
        }
        tree.leaf(200, 1);
        tree.finish(0, 0);

        assertThat(builder.bytes()).isLessThan(4000);
    }

    @Test
    void aCycleIsRefused() throws Exception {
        TreeBuilder tree = new ForestBuilder(Precision.FP32, 1, 1).newTree(3);
        tree.splitBelow(0, 0, 0, Missing.NAN_LEFT, 2, 1);
        tree.splitBelow(1, 0, 0, Missing.NAN_LEFT, 2, 0);
        tree.leaf(2, 1);

        assertThatThrownBy(() -> tree.finish(0, 0)).isInstanceOf(CycleException.class);
    }

    @Test
    void aCancelledRunStops() throws Exception {
        Cancellation cancellation = new Cancellation();
        cancellation.cancel();
        try (Forest forest = chain(3)) {
            assertThatThrownBy(() -> forest.addScores(tensor(true, new double[9000]), new double[9000], cancellation))
                    .hasMessageContaining("cancelled");
        }
    }

    @Test
    void closingWaitsForTheRunUnderWayToFreeTheMemory() throws Exception {
        Forest forest = chain(50_000);
        double[] sums = new double[9000];
        Cancellation cancellation = new Cancellation();
        FutureTask<Void> run = new FutureTask<>(() -> {
            forest.addScores(tensor(true, new double[sums.length]), sums, cancellation);
            return null;
        });
        Thread thread = new Thread(run);
        long held = directBytes();

        // The run stops at its first look at the cancellation, for as long as this thread holds that lock.
        synchronized (cancellation) {
            thread.start();
            Await.until(thread::getState, state -> state == Thread.State.BLOCKED && sums[0] != 0);
            forest.close();
            forest.close();
            assertThat(directBytes()).isGreaterThan(held - forest.bytes());
        }
        run.get();

        assertThat(sums).containsOnly(1);
        assertThat(directBytes()).isLessThanOrEqualTo(held - forest.bytes());
        assertThatThrownBy(() -> forest.addScores(tensor(true, 0), new double[1], cancellation))
                .isInstanceOf(ModelException.class)
                .hasMessageContaining("unloaded");
    }

    /** Gives the least whole number that is above the feature, from 0 up to the depth. */
    private static Forest chain(int depth) throws ModelException, CycleException {
        ForestBuilder builder = new ForestBuilder(Precision.FP64, 1, 1);
        TreeBuilder tree = builder.newTree(2 * depth + 1);
        for (int level = 0; level < depth; level++) {
            tree.splitBelow(2 * level, 0, level, Missing.NAN_LEFT, 2 * level + 1, 2 * level + 2);
            tree.leaf(2 * level + 1, level);
        }
        tree.leaf(2 * depth, depth);
        tree.finish(0, 0);
        return builder.build();
    }

    private static long directBytes() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
    }

    private static Tensor tensor(boolean doubles, double... values) {
        DataType type = doubles ? DataType.FP64 : DataType.FP32;
        ByteBuffer data = ByteBuffer.allocate(values.length * type.width()).order(ByteOrder.LITTLE_ENDIAN);
        for (double value : values) {
            if (doubles) {
                data.putDouble(value);
            } else {
                data.putFloat((float) value);
            }
        }
        return new Tensor("x", type, new long[] {values.length}, data.flip());
    }
}
