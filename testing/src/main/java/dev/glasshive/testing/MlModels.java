package dev.glasshive.testing;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.OnnxGraph.ANY;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Small ONNX-ML models whose input {@code x} has two columns. */
public final class MlModels {
    private MlModels() {}

    /** Gives {@code y}: 11 if the second column is at most 0.5 or is NaN, and otherwise 12. */
    public static OnnxGraph stump() {
        return withTree(new OnnxGraph().input("x", FP32, ANY, 2), "x").output("y", FP32, ANY, 1);
    }

    /**
     * Adds the node of {@link #stump}.
     *
     * @param changes attributes to add or replace, each followed by its value
     */
    public static OnnxGraph withTree(OnnxGraph graph, String input, Object... changes) {
        Map<Object, Object> attributes = new LinkedHashMap<>();
        attributes.put("n_targets", 1);
        attributes.put("base_values", List.of(10f));
        attributes.put("nodes_treeids", List.of(0L, 0L, 0L));
        attributes.put("nodes_nodeids", List.of(0L, 1L, 2L));
        attributes.put("nodes_modes", List.of("BRANCH_LEQ", "LEAF", "LEAF"));
        attributes.put("nodes_featureids", List.of(1L, 0L, 0L));
        attributes.put("nodes_values", List.of(0.5f, 0f, 0f));
        attributes.put("nodes_missing_value_tracks_true", List.of(1L, 0L, 0L));
        attributes.put("nodes_truenodeids", List.of(1L, 0L, 0L));
        attributes.put("nodes_falsenodeids", List.of(2L, 0L, 0L));
        attributes.put("target_treeids", List.of(0L, 0L));
        attributes.put("target_nodeids", List.of(1L, 2L));
        attributes.put("target_ids", List.of(0L, 0L));
        attributes.put("target_weights", List.of(1f, 2f));
        for (int i = 0; i < changes.length; i += 2) {
            attributes.put(changes[i], changes[i + 1]);
        }
        Object[] pairs = attributes.entrySet().stream()
                .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
                .toArray();
        return graph.node("ai.onnx.ml.TreeEnsembleRegressor", input, "y", pairs);
    }

    /**
     * As scikit-learn's converter writes a classifier. The {@code scores} are twice each column, and the {@code label} is
     * "left" or "right" for the higher. The label's declared shape is wrong, as LightGBM's converter has it.
     */
    public static OnnxGraph classifier() {
        List<String> labels = List.of("left", "right");
        return new OnnxGraph()
                .input("x", FP32, ANY, 2)
                .node("ai.onnx.ml.Scaler", "x", "scaled", "offset", List.of(0f), "scale", List.of(2f))
                .node(
                        "ai.onnx.ml.LinearClassifier",
                        "scaled",
                        "label raw",
                        "coefficients",
                        List.of(1f, 0f, 0f, 1f),
                        "intercepts",
                        List.of(0f, 0f),
                        "classlabels_strings",
                        labels)
                .node("ZipMap", "raw", "scores", "classlabels_strings", labels)
                .output("label", BYTES, 1)
                .mapsOutput("scores", BYTES);
    }
}
