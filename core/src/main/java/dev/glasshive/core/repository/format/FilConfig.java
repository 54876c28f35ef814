package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.ModelConfig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The parts of a {@code config.pbtxt} that belong to FIL, Triton's backend for forests. */
record FilConfig(ModelConfig config) {
    private static final String MODEL_TYPE = "model_type";

    /** The parameters that change answers. The others tune FIL's own speed or parsing. */
    static final Set<String> APPLIED =
            Set.of(MODEL_TYPE, "is_classifier", "output_class", "predict_proba", "threshold");

    /** The type only names the file. XGBoost 2.1 and later save UBJSON as {@code xgboost.model}, so that may load. */
    private static final Map<String, String> FILE_NAMES = Map.of(
            "xgboost", "xgboost.model",
            "xgboost_json", "xgboost.json",
            "xgboost_ubj", "xgboost.ubj",
            "lightgbm", "model.txt");

    /** Why the model cannot be served, with the remedy. */
    List<String> problems() {
        if (modelType().equals("treelite_checkpoint")) {
            return List.of("Treelite checkpoints are not supported; save the XGBoost or LightGBM model itself with"
                    + " save_model and set model_type, or convert a scikit-learn model with skl2onnx");
        }
        if (!FILE_NAMES.containsKey(modelType())) {
            return List.of("model_type is " + Text.quote(modelType())
                    + ", and must be xgboost_json, xgboost_ubj, xgboost or lightgbm");
        }
        if (config.getOutputList().stream().anyMatch(output -> output.getName().equals("treeshap_output"))) {
            return List.of(
                    "treeshap_output is not supported, since no Shapley values are computed; remove that output");
        }
        return List.of();
    }

    /** The file that FIL looks for in a version's folder. There must be no {@link #problems}. */
    String fileName() {
        return requireNonNull(FILE_NAMES.get(modelType()));
    }

    /** What the runtime is told. */
    Map<String, String> parameters() {
        Map<String, String> all = new HashMap<>();
        config.getParametersMap().forEach((key, value) -> all.put(key, value.getStringValue()));
        // A binary classifier gives one probability or both, as the output's last dimension asks.
        config.getOutputList().stream()
                .filter(output -> output.getDimsCount() > 0)
                .forEach(output ->
                        all.put(output.getName() + ".dims", Long.toString(output.getDims(output.getDimsCount() - 1))));
        all.put("backend", TritonSetup.FIL);
        return Map.copyOf(all);
    }

    private String modelType() {
        return parameters().getOrDefault(MODEL_TYPE, "xgboost");
    }
}
