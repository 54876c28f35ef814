package dev.glasshive.core.repository.format;

import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The one table of which files are models, and which runtime loads each. Where a folder has several, the earliest row
 * wins. Names are matched without regard to case.
 */
public enum ModelFileType {
    ONNX(".onnx", Runtimes.ONNX, false),
    PYTHON_CODE(".py", Runtimes.PYTHON, false),
    MLFLOW("", Runtimes.PYTHON, false),
    JSON(".json", Runtimes.FOREST, true),
    UBJSON(".ubj", Runtimes.FOREST, false),
    BOOSTER(".bst", Runtimes.FOREST, false),
    TEXT(".txt", Runtimes.FOREST, true),
    JOBLIB(".joblib", Runtimes.PYTHON, false),
    PKL(".pkl", Runtimes.PYTHON, false),
    PICKLE(".pickle", Runtimes.PYTHON, false),
    CATBOOST(".cbm", Runtimes.PYTHON, false);

    /** The table as help texts give it. */
    public static final String LAYOUTS = "NAME.EXT, NAME/model.EXT or NAME/VERSION/model.EXT, where EXT is onnx, or"
            + " json, ubj, bst or txt for XGBoost and LightGBM, or joblib or pkl for Python";

    /** What a folder without a model lacks, as messages give it. */
    public static final String FILE_NAMES =
            "model.onnx, model.py, MLmodel, or model.EXT for json, ubj, bst, txt, joblib, pkl, pickle or cbm";

    public static final List<ModelFileType> ALL = List.of(values());

    private static final List<String> NAMES =
            ALL.stream().map(ModelFileType::fileName).toList();

    private final String extension;
    private final String runtime;
    private final boolean isGeneric;

    ModelFileType(String extension, String runtime, boolean isGeneric) {
        this.extension = extension;
        this.runtime = runtime;
        this.isGeneric = isGeneric;
    }

    /** The type of a file such as {@code NAME.onnx}; empty if its extension is no model's. */
    static Optional<ModelFileType> byExtension(Path file) {
        String name = RepositoryLayout.fileName(file);
        for (ModelFileType type : ALL) {
            int length = type.extension.length();
            // Python files of other names are scripts and modules.
            if (type.standsForFolder()
                    ? name.equalsIgnoreCase(type.fileName())
                    : name.regionMatches(true, name.length() - length, type.extension, 0, length)) {
                return Optional.of(type);
            }
        }
        return Optional.empty();
    }

    /** The type of a file in the top folder; empty if such a file is a model only inside a model's folder. */
    static Optional<ModelFileType> atTop(Path file) {
        return byExtension(file).filter(type -> !type.standsForFolder() && type != PICKLE && type != CATBOOST);
    }

    /** The names that a model's file may have inside its folder, in order of preference. */
    static List<String> fileNames() {
        return NAMES;
    }

    /** The runtime for a file that no settings describe. A caller may register a file of any name. */
    static String runtimeOf(RepositorySource source, Path file) {
        return byExtension(file)
                .map(type -> type.runtime)
                .orElseGet(() -> FileContent.of(source, file) == FileContent.FOREST ? Runtimes.FOREST : Runtimes.ONNX);
    }

    /** The name of such a file inside a model's or a version's folder. */
    String fileName() {
        return this == MLFLOW ? "MLmodel" : "model" + extension;
    }

    public String extension() {
        return extension;
    }

    /** Whether the other files of its folder, pickles and forests among them, are parts of this model. */
    boolean standsForFolder() {
        return this == PYTHON_CODE || this == MLFLOW;
    }

    boolean needsPython() {
        return runtime.equals(Runtimes.PYTHON);
    }

    /** Whether files that are no models have this extension too, so that only the content tells. */
    boolean isGeneric() {
        return isGeneric;
    }
}
