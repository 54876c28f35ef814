package dev.glasshive.core.repository.format;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Recognises the model files that no runtime here loads, and says what to do about each. */
final class Remedies {
    private static final String PICKLE = "it is a pickle under a name that is not looked for. Name it NAME.pkl or"
            + " NAME/model.pkl, and serve it with --python";

    /** By a whole name, or by an extension with its dot. */
    private static final Map<String, String> BY_NAME = table();

    /** The extensions, or none, under which people save models and other things alike. */
    private static final List<String> AMBIGUOUS =
            List.of(".json", ".txt", ".model", ".xgb", ".lgb", ".lgbm", ".bin", ".dat", "");

    private static final Pattern PACKED = Pattern.compile("(?s)(.+?)(\\.tar)?\\.(gz|tgz|bz2|xz|z|zip|tar)");

    private Remedies() {}

    /** Empty if the file is not known to be such a model. {@code reader} is asked only if the name does not tell. */
    static Optional<String> forFile(Path file, Function<Path, FileContent> reader) {
        String name = RepositoryLayout.fileName(file).toLowerCase(Locale.ROOT);
        String remedy = BY_NAME.getOrDefault(name, BY_NAME.get(extensionOf(name)));
        if (remedy != null) {
            return Optional.of(remedy);
        }
        Matcher packed = PACKED.matcher(name);
        if (packed.matches()) {
            String inner = packed.group(1);
            return inner.matches("(?s)model(\\..*)?|.*\\.(onnx|ubj|bst)")
                    ? Optional.of("it is compressed or an archive; unpack it")
                    : Optional.ofNullable(BY_NAME.get(extensionOf(inner)));
        }
        return AMBIGUOUS.contains(extensionOf(name)) ? forContent(reader.apply(file)) : Optional.empty();
    }

    private static Optional<String> forContent(FileContent content) {
        return switch (content) {
            case FOREST ->
                Optional.of("it holds a forest under a name that is not looked for. Name it " + ModelFileType.LAYOUTS);
            case FOREST_DUMP -> Optional.of("it is the output of dump_model, which is for reading. Use save_model");
            case OLD_XGBOOST ->
                Optional.of("it has XGBoost's old binary format. Load it with XGBoost 3.0 or older, and"
                        + " call save_model with a name that ends in .json or .ubj");
            case PICKLE -> Optional.of(PICKLE);
            case OTHER, UNREADABLE -> Optional.empty();
        };
    }

    private static String extensionOf(String name) {
        return name.lastIndexOf('.') < 0 ? "" : name.substring(name.lastIndexOf('.'));
    }

    private static Map<String, String> table() {
        Map<String, String> byKeys = Map.of(
                ".pkl .pickle .joblib .sav .dill",
                PICKLE,
                ".pt .pth .pt2 .ckpt .safetensors",
                "it holds a network or its weights in a training framework's format. Export the model to ONNX, as with"
                        + " torch.onnx.export",
                ".h5 .hdf5 .keras .tflite .graphdef saved_model.pb",
                "it is a TensorFlow or Keras model. Convert it with tf2onnx",
                ".cbm",
                "it is a CatBoost model. Name it NAME/model.cbm, and serve it with --python",
                ".pmml .skops .tl .plan .engine .ort .mlmodel .gguf .mar",
                "no runtime here reads this format. Export the model that it was made from to ONNX, or with XGBoost's"
                        + " or LightGBM's save_model",
                "mlmodel",
                "it describes an MLflow model, which is looked for as NAME/MLmodel or NAME/VERSION/MLmodel. Move it there"
                        + " with all that its folder holds, and serve it with --python");
        Map<String, String> table = new HashMap<>();
        byKeys.forEach((keys, remedy) -> List.of(keys.split(" ", -1)).forEach(key -> table.put(key, remedy)));
        return Map.copyOf(table);
    }
}
