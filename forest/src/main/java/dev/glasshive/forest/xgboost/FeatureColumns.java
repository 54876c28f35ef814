package dev.glasshive.forest.xgboost;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.forest.document.Fields;
import dev.glasshive.forest.document.HeapBudget;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.ModelException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the names of the features, and those of their categories, which XGBoost saves from 3.1. */
final class FeatureColumns {
    /** The bits of each unsigned type of category, by its number. UBJSON has these as signed numbers. */
    private static final Map<Integer, Integer> UNSIGNED_BITS = Map.of(10, 8, 12, 16, 14, 32);

    private static final String NOT_SAVED = "XGBoost saves them only from 3.1; to send columns, train the model on a"
            + " data frame with XGBoost 3.4 or later";
    private static final String CUT_WRONGLY = "XGBoost saves them wrongly before 3.4 unless all are ASCII; to send"
            + " columns, train the model with XGBoost 3.4 or later";

    private FeatureColumns() {}

    static List<Column> read(Fields learner, Fields model, int features, Release release, HeapBudget budget)
            throws ModelException {
        List<String> names = learner.has("feature_names") ? learner.list("feature_names", String.class) : List.of();
        if (names.isEmpty()) {
            return List.of();
        }
        if (names.size() != features || names.stream().distinct().count() != features) {
            throw learner.problem("feature_names", "does not have " + features + " different names");
        }
        List<Fields> encodings = model.has("cats") ? model.object("cats").list("enc", Fields.class) : List.of();
        if (!encodings.isEmpty() && encodings.size() != features) {
            throw model.problem("cats", "has " + encodings.size() + " entries for " + features + " features");
        }
        List<String> types = learner.has("feature_types") ? learner.list("feature_types", String.class) : List.of();
        // With no categories in a recent file, the model was trained on codes, or is an old one that was saved again.
        // XGBoost gives a data frame's numbers the types below, whereas users who name the types write "q".
        boolean lost = encodings.isEmpty()
                && (!release.savesCategories() || types.stream().anyMatch(Set.of("float", "int", "i")::contains));
        List<Column> columns = new ArrayList<>();
        for (int i = 0; i < features; i++) {
            List<?> categories = encodings.isEmpty() ? List.of() : categories(encodings.get(i), budget);
            if (lost && i < types.size() && types.get(i).equals("c")) {
                columns.add(new Column(names.get(i), List.of(), NOT_SAVED));
            } else if (release.savesCategoriesBeyondAscii() || isAscii(categories)) {
                columns.add(new Column(names.get(i), categories));
            } else {
                columns.add(new Column(names.get(i), List.of(), CUT_WRONGLY));
            }
        }
        return columns;
    }

    private static boolean isAscii(List<?> categories) {
        return categories.stream().allMatch(name -> name.toString().chars().allMatch(c -> c <= Byte.MAX_VALUE));
    }

    private static List<?> categories(Fields encoding, HeapBudget budget) throws ModelException {
        if (!encoding.has("offsets")) {
            long[] values = encoding.longs("values");
            budget.take((long) values.length * HeapBudget.OBJECT_BYTES);
            long mask = -1L >>> (Long.SIZE - UNSIGNED_BITS.getOrDefault(encoding.count("type"), Long.SIZE));
            return Arrays.stream(values).map(value -> value & mask).boxed().toList();
        }
        int[] offsets = encoding.ints("offsets");
        int[] values = encoding.ints("values");
        budget.take((long) offsets.length * HeapBudget.OBJECT_BYTES);
        byte[] text = new byte[values.length];
        for (int i = 0; i < values.length; i++) {
            text[i] = (byte) values[i];
        }
        List<String> names = new ArrayList<>();
        for (int i = 1; i < offsets.length; i++) {
            if (offsets[i - 1] < 0 || offsets[i] < offsets[i - 1] || offsets[i] > text.length) {
                throw encoding.problem("offsets", "points outside the names of the categories");
            }
            names.add(new String(text, offsets[i - 1], offsets[i] - offsets[i - 1], UTF_8));
        }
        return names;
    }
}
