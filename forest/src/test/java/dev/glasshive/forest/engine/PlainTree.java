package dev.glasshive.forest.engine;

import dev.glasshive.inference.ModelException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.DoublePredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** A random tree that adds itself to a forest, and that can also be walked in the obvious way. Nodes may be shared. */
final class PlainTree {
    private static final double[] SPECIAL = {
        Double.NaN,
        0.0,
        -0.0,
        Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY,
        1e-35f,
        -1e-35f,
        1e-36,
        2e-35,
        Double.MIN_VALUE,
        -Double.MAX_VALUE,
        Float.MAX_VALUE,
        -0.5,
        1.7,
        0.1,
        0.1f,
        63,
        64,
        5000,
        3e9
    };

    private final ForestBuilder forest;
    private final TreeBuilder builder;
    private final Random random;
    private final int output;
    private final Node root;

    private interface Node {
        void add(double[] row, double[] sums, int first);
    }

    PlainTree(ForestBuilder forest, boolean sets, TreeBuilder.LeafForm form, Random random)
            throws ModelException, CycleException {
        int count = 1 + random.nextInt(40);
        this.forest = forest;
        this.builder = forest.newTree(count);
        this.random = random;
        this.output = form == TreeBuilder.LeafForm.VECTOR ? 0 : random.nextInt(forest.outputs);
        List<Integer> numbers =
                new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(numbers, random);
        List<Node> nodes = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            if (i == 0 || random.nextInt(3) == 0) {
                nodes.add(leaf(numbers.get(i), form));
                continue;
            }
            int feature = random.nextInt(forest.features);
            int left = random.nextInt(i);
            int right = Math.max(0, i - 1 - random.nextInt(3));
            DoublePredicate goesLeft = sets && random.nextBoolean()
                    ? splitOnSet(numbers.get(i), feature, numbers.get(left), numbers.get(right))
                    : splitOnThreshold(numbers.get(i), feature, numbers.get(left), numbers.get(right));
            nodes.add((row, sums, first) ->
                    nodes.get(goesLeft.test(row[feature]) ? left : right).add(row, sums, first));
        }
        this.root = nodes.get(count - 1);
        builder.finish(numbers.get(count - 1), output);
    }

    /** Values come from a small range, so that they often equal a threshold or a member. */
    static double value(Random random) {
        return random.nextInt(3) == 0 ? SPECIAL[random.nextInt(SPECIAL.length)] : random.nextInt(-4, 12) / 2.0;
    }

    void add(double[] row, double[] sums, int first) {
        root.add(row, sums, first);
    }

    private DoublePredicate splitOnThreshold(int node, int feature, int left, int right) throws ModelException {
        double threshold = round(value(random));
        Missing missing = Missing.values()[random.nextInt(Missing.values().length)];
        boolean strict = random.nextBoolean();
        if (strict) {
            builder.splitBelow(node, feature, threshold, missing, left, right);
        } else {
            builder.splitAtMost(node, feature, threshold, missing, left, right);
        }
        DoublePredicate compares = value -> strict ? round(value) < threshold : round(value) <= threshold;
        return value -> switch (missing) {
            case NAN_LEFT -> Double.isNaN(value) || compares.test(value);
            case NAN_RIGHT -> compares.test(value);
            case NAN_AS_ZERO -> compares.test(Double.isNaN(value) ? 0 : value);
            case ZERO_LEFT -> !(Math.abs(value) > 1e-35f) || compares.test(value);
            case ZERO_RIGHT -> Math.abs(value) > 1e-35f && compares.test(value);
        };
    }

    private DoublePredicate splitOnSet(int node, int feature, int in, int out) throws ModelException {
        Membership membership = Membership.values()[random.nextInt(Membership.values().length)];
        double[] members = DoubleStream.generate(() -> round(value(random)))
                .limit(random.nextInt(8))
                .filter(member -> membership == Membership.EXACT || (member >= 0 && member == (int) member))
                .toArray();
        boolean nanIsMember = random.nextBoolean();
        builder.splitOnSet(node, feature, members, membership, nanIsMember, in, out);
        return raw -> {
            double value = round(raw);
            double sought = membership == Membership.EXACT ? value : (double) (long) value;
            return Double.isNaN(value)
                    ? nanIsMember
                    : !(membership == Membership.FLOORED && value < 0)
                            && Arrays.stream(members).anyMatch(member -> member == sought);
        };
    }

    private Node leaf(int node, TreeBuilder.LeafForm form) throws ModelException {
        double value = round(random.nextGaussian());
        if (form == TreeBuilder.LeafForm.SCALAR) {
            builder.leaf(node, value);
            return (row, sums, first) -> addTo(sums, first + output, value);
        }
        if (form == TreeBuilder.LeafForm.VECTOR) {
            double[] values = random.doubles(forest.outputs).map(this::round).toArray();
            builder.vectorLeaf(node, values);
            return (row, sums, first) ->
                    IntStream.range(0, values.length).forEach(i -> addTo(sums, first + i, values[i]));
        }
        int[] features = random.ints(random.nextInt(3), 0, forest.features).toArray();
        double[] coefficients = random.doubles(features.length).toArray();
        double constant = random.nextDouble();
        builder.linearLeaf(node, value, constant, features, coefficients);
        return (row, sums, first) -> {
            double sum = constant;
            for (int i = 0; i < features.length; i++) {
                sum += coefficients[i] * row[features[i]];
            }
            addTo(sums, first + output, Arrays.stream(features).anyMatch(i -> Double.isNaN(row[i])) ? value : sum);
        };
    }

    private void addTo(double[] sums, int index, double value) {
        sums[index] = round(sums[index] + value);
    }

    private double round(double value) {
        return forest.precision == Precision.FP32 ? (float) value : value;
    }
}
