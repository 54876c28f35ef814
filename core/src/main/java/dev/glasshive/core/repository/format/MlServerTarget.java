package dev.glasshive.core.repository.format;

import dev.glasshive.common.Failures;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The model's file that a {@code model-settings.json} points to, and the runtime that loads it.
 *
 * @param file the settings file itself, if its class is run
 * @param claimed what the settings point to, which is therefore no model of its own
 */
record MlServerTarget(Path file, String runtime, Path claimed) {
    private static final String MLFLOW = "mlserver_mlflow.MLflowRuntime";
    private static final String XGBOOST = "mlserver_xgboost.XGBoostModel";
    private static final String LIGHTGBM = "mlserver_lightgbm.LightGBMModel";
    private static final String SKLEARN = "mlserver_sklearn.SKLearnModel";
    private static final String CATBOOST = "mlserver_catboost.CatboostModel";

    MlServerTarget(Path file, String runtime) {
        this(file, runtime, file);
    }

    boolean runsClass() {
        return RepositoryLayout.isDeclaration(file);
    }

    /** Whether the implementation is a class that none of our runtimes takes the place of. */
    static boolean isOtherClass(String implementation) {
        return !implementation.isEmpty() && BuiltIn.of(implementation).isEmpty();
    }

    /**
     * One of MLServer's own runtimes.
     *
     * @param runtime ours that takes its place
     * @param fileNames the files to try in a folder, in MLServer's order
     */
    private record BuiltIn(String runtime, List<String> fileNames) {
        static Optional<BuiltIn> of(String implementation) {
            return switch (implementation) {
                case XGBOOST, "mlserver_xgboost.xgboost.XGBoostModel" ->
                    with(Runtimes.FOREST, "model.bst", "model.json", "model.ubj");
                case LIGHTGBM, "mlserver_lightgbm.lightgbm.LightGBMModel" ->
                    with(Runtimes.FOREST, "model.bst", "model.txt");
                case SKLEARN, "mlserver_sklearn.sklearn.SKLearnModel" ->
                    with(Runtimes.PYTHON, "model.joblib", "model.pickle", "model.pkl");
                case CATBOOST, "mlserver_catboost.catboost.CatboostModel" ->
                    with(Runtimes.PYTHON, "model.cbm", "model.bin");
                case MLFLOW, "mlserver_mlflow.runtime.MLflowRuntime" ->
                    with(Runtimes.PYTHON, ModelFileType.MLFLOW.fileName());
                default -> Optional.empty();
            };
        }

        private static Optional<BuiltIn> with(String runtime, String... fileNames) {
            return Optional.of(new BuiltIn(runtime, List.of(fileNames)));
        }
    }

    /**
     * Finds the target. It throws {@link SettingsException} or {@link ModelFileException}.
     *
     * @param shown the settings file as messages name it
     * @param implementation the Python class; empty if the file names none
     * @param saysOnnx whether {@code parameters.format} does
     */
    record Search(RepositorySource source, String shown, String implementation, boolean saysOnnx) {
        /** The files to try if the settings name no implementation, which MLServer may get from its environment. */
        private static final List<String> ANY_NAMES = List.of(
                ModelFileType.MLFLOW.fileName(),
                "model.bst",
                "model.json",
                "model.ubj",
                "model.txt",
                "model.joblib",
                "model.pickle",
                "model.pkl",
                "model.cbm");

        /** {@code place} is where {@code uri} leads. The file that is returned need not exist. */
        MlServerTarget at(Path place, String uri) {
            boolean isFolder = source.isFolder(place);
            Optional<MlServerTarget> found = isFolder ? inFolder(place) : ofFile(place);
            if (found.isPresent()) {
                return found.get();
            }
            if (isFolder && BuiltIn.of(implementation).isPresent()) {
                throw new ModelFileException(shown + " points to a folder with no " + String.join(" or ", fileNames())
                        + "; name the model's " + (isForMlflow() ? "folder" : "file") + " in parameters.uri");
            }
            String what = shown + " points to " + (isFolder ? "a folder with no model file" : Text.quote(uri));
            if (implementation.isEmpty()) {
                throw new ModelFileException(what + ", and has no implementation. Name the class that loads it there,"
                        + " or a model's file or an MLflow folder in parameters.uri");
            }
            throw new ModelFileException(what + ", but " + Text.quote(implementation) + " takes "
                    + (isForMlflow() ? "a folder with an MLmodel" : "an ONNX file"));
        }

        /** Whether the settings ask for an ONNX file at this place, which is then served without their class. */
        boolean asksForOnnx(Path place) {
            if (saysOnnx || implementation.startsWith("mlserver_onnx.")) {
                return true;
            }
            return source.isFolder(place) ? namesOnnx() && !onnxFilesIn(place).isEmpty() : isOnnxFile(place);
        }

        private boolean namesOnnx() {
            return implementation.matches("(?is).*onnx.*");
        }

        private boolean isForMlflow() {
            return fileNames().equals(List.of(ModelFileType.MLFLOW.fileName()));
        }

        /** An ONNX file is served whatever the implementation, since that is often left as it was before the export. */
        private Optional<MlServerTarget> ofFile(Path file) {
            return saysOnnx || isOnnxFile(file) ? Optional.of(new MlServerTarget(file, Runtimes.ONNX)) : builtIn(file);
        }

        /** The file as one of MLServer's own runtimes would serve it; empty if it is for other code. */
        private Optional<MlServerTarget> builtIn(Path file) {
            if (RepositoryLayout.isMlflowFile(file) && (isForMlflow() || implementation.isEmpty())) {
                return Optional.of(new MlServerTarget(file, Runtimes.PYTHON));
            } else if (isForMlflow()) {
                return Optional.empty();
            }
            if (!implementation.isEmpty()) {
                return BuiltIn.of(implementation).map(known -> new MlServerTarget(file, known.runtime()));
            }
            String runtime = ModelFileType.runtimeOf(source, file);
            boolean isOtherCode = runtime.equals(Runtimes.PYTHON)
                    && (ModelFileType.byExtension(file).equals(Optional.of(ModelFileType.PYTHON_CODE))
                            || source.exists(file.resolveSibling(ModelFileType.MLFLOW.fileName())));
            return isOtherCode || runtime.equals(Runtimes.ONNX)
                    ? Optional.empty()
                    : Optional.of(new MlServerTarget(file, runtime));
        }

        private Optional<MlServerTarget> inFolder(Path folder) {
            Optional<MlServerTarget> usual = fileNames().stream()
                    .map(folder::resolve)
                    .filter(source::exists)
                    .findFirst()
                    .flatMap(this::builtIn);
            if (usual.isPresent() && !implementation.isEmpty() && !saysOnnx) {
                return usual;
            }
            List<Path> onnx = onnxFilesIn(folder);
            if (onnx.isEmpty()) {
                return usual;
            }
            if (!saysOnnx && !implementation.isEmpty() && !namesOnnx()) {
                throw new SettingsException(
                        shown + " is for " + Text.quote(implementation)
                                + ", which is not run on an ONNX file. If the ONNX file beside it is the whole model, name it in parameters.uri");
            }
            if (onnx.size() > 1) {
                throw new SettingsException(
                        shown + " leaves the choice among " + onnx.size() + " ONNX files; name one in parameters.uri");
            }
            return Optional.of(new MlServerTarget(onnx.get(0), Runtimes.ONNX));
        }

        private List<String> fileNames() {
            return implementation.isEmpty()
                    ? ANY_NAMES
                    : BuiltIn.of(implementation).map(BuiltIn::fileNames).orElse(List.of());
        }

        private List<Path> onnxFilesIn(Path folder) {
            try {
                List<Path> all =
                        source.list(folder).stream().filter(Search::isOnnxFile).toList();
                Path usual = folder.resolve(ModelFileType.ONNX.fileName());
                return all.contains(usual) ? List.of(usual) : all;
            } catch (IOException e) {
                throw new ModelFileException(
                        shown + " points to a folder that cannot be read: " + Failures.describe(e), e);
            }
        }

        private static boolean isOnnxFile(Path path) {
            return !RepositoryLayout.fileName(path).startsWith(".") && RepositoryLayout.isOnnxFile(path);
        }
    }
}
