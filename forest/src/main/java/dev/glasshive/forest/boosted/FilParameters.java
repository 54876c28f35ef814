package dev.glasshive.forest.boosted;

import dev.glasshive.forest.boosted.Output.Form;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.util.List;
import java.util.Map;

/** The parameters of Triton's FIL backend that change answers. The others only tune its speed. */
public record FilParameters(boolean classifier, boolean probabilities, float threshold, boolean twoColumns) {
    static final String INPUT = "input__0";

    private static final List<String> MODEL_TYPES = List.of("xgboost", "xgboost_json", "xgboost_ubj", "lightgbm");

    public static FilParameters of(Map<String, String> parameters) throws ModelException {
        String type = parameters.getOrDefault("model_type", "xgboost");
        if (!MODEL_TYPES.contains(type)) {
            throw refusal("model_type", type, "one of " + String.join(", ", MODEL_TYPES));
        }
        boolean formerName = flag(parameters, "output_class", false);
        boolean classifier = flag(parameters, "is_classifier", formerName);
        if (classifier != formerName && parameters.containsKey("output_class")) {
            throw new ModelException("the parameters is_classifier and output_class disagree; remove output_class");
        }
        return new FilParameters(
                classifier,
                flag(parameters, "predict_proba", false),
                threshold(parameters.getOrDefault("threshold", "0.5")),
                "2".equals(parameters.get("output__0.dims")));
    }

    Output output(Ensemble ensemble) throws ModelException {
        boolean single = ensemble.baseMargins().size() == 1;
        Form form = Form.SCORES;
        if (probabilities && single && twoColumns) {
            form = Form.BOTH_CLASSES;
        } else if (classifier && !probabilities) {
            if (!single && !ensemble.multiclass()) {
                throw new ModelException("it has several targets, so it has no one class to give; set the parameter"
                        + " predict_proba to true, or is_classifier to false");
            }
            form = single ? Form.ABOVE_THRESHOLD : Form.HIGHEST;
        }
        return new Output("output__0", DataType.FP32, ensemble.link(), form, threshold, List.of());
    }

    private static boolean flag(Map<String, String> parameters, String name, boolean ifAbsent) throws ModelException {
        String value = parameters.getOrDefault(name, String.valueOf(ifAbsent));
        if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
            throw refusal(name, value, "true or false");
        }
        return Boolean.parseBoolean(value);
    }

    private static float threshold(String value) throws ModelException {
        try {
            float threshold = Float.parseFloat(value);
            if (Float.isFinite(threshold)) {
                return threshold;
            }
        } catch (NumberFormatException e) {
            // It is refused below, as NaN is.
        }
        throw refusal("threshold", value, "a number");
    }

    private static ModelException refusal(String name, String value, String expected) {
        return new ModelException("the parameter " + name + " is " + Quote.of(value) + "; expected " + expected);
    }
}
