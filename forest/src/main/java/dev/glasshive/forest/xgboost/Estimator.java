package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.boosted.Output;
import dev.glasshive.forest.boosted.Output.Form;
import dev.glasshive.forest.document.Fields;
import dev.glasshive.forest.document.HeapBudget;
import dev.glasshive.forest.document.JsonDocument;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The Python class that saved a file, which decides what {@code predict} gives.
 *
 * @param state what a scikit-learn class has saved of itself; null for a Booster
 */
record Estimator(@Nullable Fields state) {
    private static final String ATTRIBUTE = "scikit_learn";
    private static final Map<Class<?>, DataType> LABEL_TYPES = Map.of(
            Long.class,
            DataType.INT64,
            Double.class,
            DataType.FP64,
            Boolean.class,
            DataType.BOOL,
            String.class,
            DataType.BYTES);

    static Estimator of(Fields attributes, HeapBudget budget) throws IOException, ModelException {
        if (!attributes.has(ATTRIBUTE)) {
            return new Estimator(null);
        }
        if (JsonDocument.parse(attributes.string(ATTRIBUTE), ATTRIBUTE, budget) instanceof Fields state) {
            return new Estimator(state);
        }
        throw attributes.problem(ATTRIBUTE, "does not hold an object");
    }

    /** Only 1.x saves the value that stands for a missing one. */
    float missing() {
        return state != null && state.find("missing") instanceof Number value ? value.floatValue() : Float.NaN;
    }

    /** The outputs of XGBClassifier for a classifier, and otherwise those of XGBRegressor and Booster. */
    List<Output> outputs(String objective, FloatLink link, int classes, int scores, Release release)
            throws ModelException {
        boolean givesIndex = objective.equals("multi:softmax");
        if (!isClassifier()) {
            return List.of(
                    givesIndex
                            ? new Output(Output.PREDICT, DataType.FP32, FloatLink.IDENTITY, Form.HIGHEST)
                            : new Output(Output.PREDICT, DataType.FP32, link, Form.SCORES));
        }
        Output predict;
        if (givesIndex) {
            predict = labels(DataType.INT32, FloatLink.IDENTITY, Form.HIGHEST, scores);
        } else if (classes > 2 || (classes == 2 && !release.hasMultilabel())) {
            predict = labels(DataType.INT64, link, Form.HIGHEST, scores);
        } else if (scores == 1) {
            predict = labels(DataType.INT64, link, Form.ABOVE_THRESHOLD, 2);
        } else {
            // Several labels for each row. XGBClassifier takes multi:softprob with two classes for that too.
            predict = new Output(Output.PREDICT, DataType.FP64, link, Form.ABOVE_THRESHOLD);
        }
        return List.of(
                predict,
                new Output(Output.PREDICT_PROBA, DataType.FP32, link, scores == 1 ? Form.BOTH_CLASSES : Form.SCORES));
    }

    /** The first releases save the name of the class, and later ones its kind. */
    private boolean isClassifier() {
        return state != null
                && ("classifier".equals(state.find("_estimator_type"))
                        || (state.find("type") instanceof String name && name.endsWith("Classifier")));
    }

    /** Up to 1.5 a classifier may have been trained on any labels, and then has an encoder for them. */
    private Output labels(DataType indexType, FloatLink link, Form form, int count) throws ModelException {
        if (state == null || !state.has("_le")) {
            return new Output(Output.PREDICT, indexType, link, form);
        }
        Fields encoder = state.object("_le");
        List<Object> labels = encoder.list("classes_", Object.class);
        DataType type = labels.isEmpty() ? null : LABEL_TYPES.get(labels.get(0).getClass());
        if (type == null
                || labels.size() != count
                || labels.stream().map(Object::getClass).distinct().count() > 1) {
            throw encoder.problem("classes_", "does not have " + count + " labels of one type");
        }
        return new Output(Output.PREDICT, type, link, form, 0.5f, List.copyOf(labels));
    }
}
