package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** The operators TreeEnsembleRegressor, TreeEnsembleClassifier and TreeEnsemble. An instance compiles one node. */
final class TreeOperators {
    private static final int FIRST_OPSET_WITH_TENSORS = 3;

    // Opset 5's numbers for the aggregate functions that are supported.
    private static final long AVERAGE = 0;
    private static final long SUM = 1;

    private final GraphPlan plan;
    private final Node node;
    private final Value in;
    private final int opset;
    private final TreeLinks links;

    /** @param in an FP32 or FP64 matrix, in whose type thresholds are compared and weights are added */
    TreeOperators(GraphPlan plan, Node node, Value in, int opset) throws IOException, ModelException, CycleException {
        this.plan = plan;
        this.node = node;
        this.in = in;
        this.opset = opset;
        this.links = TreeLinks.read(node);
    }

    Value regressor() throws IOException, ModelException, CycleException {
        int targets = targets();
        TreeConverter trees = converter(leaves("target", targets), targets);
        String function = node.text("aggregate_function", "SUM");
        node.require(function.equals("SUM") || function.equals("AVERAGE"), "does not take the sum or the average");
        Value scores = aggregate(trees, function.equals("AVERAGE"));
        double[] bases = reals("base_values");
        node.require(
                bases.length == 0 || (bases.length == targets && trees.scoresEveryOutput()),
                "does not have a base value and a weight for each target");
        return PostTransform.of(node).add(plan, plus(scores, bases), DataType.FP32);
    }

    Value ensemble() throws IOException, ModelException, CycleException {
        int targets = targets();
        Splits splits = new Splits(node, links, node.vector("nodes_splits", in.type()));
        splits.readSets(
                node, node.has("membership_values") ? node.vector("membership_values", in.type()) : new double[0]);
        if (node.has("nodes_hitrates")) {
            node.require(node.vector("nodes_hitrates", in.type()).length == links.listed(), "lacks some hit rates");
        }
        int[] owners = IntStream.range(links.listed(), links.modes.length).toArray();
        int[] outputs = node.get("leaf_targetids").ints(owners.length);
        Leaves leaves = new Leaves(node, links, owners, outputs, node.vector("leaf_weights", in.type()), targets);
        long function = node.integer("aggregate_function", SUM);
        node.require(function == SUM || function == AVERAGE, "does not take the sum or the average");
        long transform = node.integer("post_transform", 0);
        node.require(transform >= 0 && transform < PostTransform.values().length, "has an unknown post_transform");
        Value scores = aggregate(new TreeConverter(node, links, splits, leaves, targets), function == AVERAGE);
        return PostTransform.values()[(int) transform].add(plan, scores, in.type());
    }

    /** Returns the label and the scores. */
    List<Value> classifier() throws IOException, ModelException, CycleException {
        List<?> labels = node.labels("classlabels_int64s");
        int classes = labels.size();
        node.require(classes > 1, "has only one class");
        Leaves leaves = leaves("class", classes);
        double[] bases = reals("base_values");
        PostTransform transform = PostTransform.of(node);
        if (classes == 2 && Arrays.stream(leaves.outputs).allMatch(output -> output == 0)) {
            return withOneScore(leaves, bases, labels, transform);
        }
        TreeConverter trees = converter(leaves, classes);
        Value sums = trees.addTo(plan, in);
        if (classes == 2) {
            node.require(
                    bases.length == 0 && trees.scoresEveryOutput(),
                    "has base values, or lacks weights, for two classes");
            // ONNX Runtime looks only at the sign of the second score, and answers 0 or 1 in place of an integer label.
            List<?> answers = labels.get(0) instanceof Long ? List.of(0L, 1L) : labels;
            return List.of(LabelStep.ofThreshold(plan, sums, 1, 0, answers), transform.add(plan, sums, DataType.FP32));
        }
        node.require(
                bases.length == classes || (bases.length == 0 && trees.scoresEveryOutput()),
                "does not have a base value or a weight for each class");
        Value scores = plus(sums, bases);
        return List.of(LabelStep.ofHighest(plan, scores, labels), transform.add(plan, scores, DataType.FP32));
    }

    /**
     * Converters give a classifier of two classes one score, which is that of the second but is filed under the first. If
     * no weight is negative, ONNX Runtime takes the score for a probability when it picks the label, whatever the transform.
     */
    private List<Value> withOneScore(Leaves leaves, double[] bases, List<?> labels, PostTransform transform)
            throws IOException, ModelException, CycleException {
        node.require(bases.length <= 1, "has one score and several base values");
        Value score = plus(converter(leaves, 1).addTo(plan, in), bases);
        boolean probability = Arrays.stream(leaves.weights).noneMatch(weight -> weight < 0);
        return List.of(
                LabelStep.ofThreshold(plan, score, 0, probability ? 0.5 : 0, labels),
                transform.addToBinary(plan, node, score, probability ? 1 : 0));
    }

    private int targets() throws IOException, ModelException {
        long targets = node.get("n_targets").integer();
        node.require(targets >= 1 && targets <= ForestBuilder.MAX_OUTPUTS, "has too many targets, or none");
        return (int) targets;
    }

    private Value aggregate(TreeConverter trees, boolean average) throws ModelException, CycleException {
        Value sums = trees.addTo(plan, in);
        return average
                ? Elementwise.byColumn(plan, node, sums, new double[] {links.roots.length}, (a, b) -> a / b)
                : sums;
    }

    /** The base values are added last, as ONNX Runtime adds them. */
    private Value plus(Value sums, double[] bases) throws ModelException {
        return bases.length == 0 ? sums : Elementwise.byColumn(plan, node, sums, bases, Double::sum);
    }

    private TreeConverter converter(Leaves leaves, int outputs) throws IOException, ModelException {
        // The hit rates change no answer. They are read so that a malformed list is declined.
        reals("nodes_hitrates");
        return new TreeConverter(node, links, new Splits(node, links, reals("nodes_values")), leaves, outputs);
    }

    private Leaves leaves(String prefix, int outputs) throws IOException, ModelException {
        NodeIndex index = Objects.requireNonNull(links.index);
        double[] weights = reals(prefix + "_weights");
        int[] trees = node.get(prefix + "_treeids").ints(weights.length);
        int[] owners = node.get(prefix + "_nodeids").ints(weights.length);
        for (int i = 0; i < owners.length; i++) {
            owners[i] = index.find(trees[i], owners[i]);
        }
        return new Leaves(node, links, owners, node.get(prefix + "_ids").ints(weights.length), weights, outputs);
    }

    /** A list of floats, or the tensor that may take its place. Empty if there is neither. */
    private double[] reals(String name) throws IOException, ModelException {
        String tensor = name + "_as_tensor";
        return opset >= FIRST_OPSET_WITH_TENSORS && node.has(tensor)
                ? node.vector(tensor, in.type())
                : node.floats(name);
    }
}
