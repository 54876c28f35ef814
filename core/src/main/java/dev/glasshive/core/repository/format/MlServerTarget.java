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

/** The model's file that a {@code model-settings.json} points to, and the runtime that loads it. */
record MlServerTarget(Path file, String runtime) {
    private static final String XGBOOST = "mlserver_xgboost.XGBoostModel";
    private static final String LIGHTGBM = "mlserver_lightgbm.LightGBMModel";

    /**
     * Finds the target. It throws {@link SettingsException} or {@link ModelFileException}.
     *
     * @param shown the settings file as messages name it
     * @param implementation the Python class; empty if the file names none
     * @param saysOnnx whether {@code parameters.format} does
     */
    record Search(RepositorySource source, String shown, String implementation, boolean saysOnnx) {
        /** {@code place} is where {@code uri} leads. The file that is returned need not exist. */
        MlServerTarget at(Path place, String uri) {
            boolean isFolder = source.isFolder(place);
            Optional<MlServerTarget> found = isFolder ? inFolder(place) : ofFile(place);
            if (found.isPresent()) {
                return found.get();
            }
            if (isFolder && !implementation.isEmpty() && !forestNames().isEmpty()) {
                throw new ModelFileException(shown + " points to a folder with no " + String.join(" or ", forestNames())
                        + "; name the model's file in parameters.uri");
            }
            throw new ModelFileException(shown + " points to "
                    + (isFolder ? "a folder with no ONNX file" : Text.quote(uri))
                    + (implementation.isEmpty() ? "" : ", for " + Text.quote(implementation))
                    + ". No Python runs here: only ONNX files, " + XGBOOST + " and " + LIGHTGBM
                    + " are served. Convert the model, as with skl2onnx or torch.onnx.export, and name the result in"
                    + " parameters.uri");
        }

        /** An ONNX file is served whatever the implementation, since that is often left as it was before the export. */
        private Optional<MlServerTarget> ofFile(Path file) {
            if (saysOnnx || isOnnxFile(file)) {
                return Optional.of(new MlServerTarget(file, Runtimes.ONNX));
            }
            boolean isForest = implementation.isEmpty()
                    ? ModelFileType.runtimeOf(source.fetch(file)).equals(Runtimes.FOREST)
                    : !forestNames().isEmpty();
            return isForest ? Optional.of(new MlServerTarget(file, Runtimes.FOREST)) : Optional.empty();
        }

        private Optional<MlServerTarget> inFolder(Path folder) {
            Optional<MlServerTarget> forest = forestNames().stream()
                    .map(folder::resolve)
                    .filter(source::exists)
                    .findFirst()
                    .map(file -> new MlServerTarget(file, Runtimes.FOREST));
            if (forest.isPresent() && !implementation.isEmpty() && !saysOnnx) {
                return forest;
            }
            List<Path> onnx = onnxFilesIn(folder);
            if (onnx.isEmpty()) {
                return forest;
            }
            if (!saysOnnx && !implementation.isEmpty() && !implementation.matches("(?is).*onnx.*")) {
                throw new SettingsException(
                        shown + " is for " + Text.quote(implementation)
                                + ", and no Python runs here. If the ONNX file beside it is the whole model, name it in parameters.uri");
            }
            if (onnx.size() > 1) {
                throw new SettingsException(
                        shown + " leaves the choice among " + onnx.size() + " ONNX files; name one in parameters.uri");
            }
            return Optional.of(new MlServerTarget(onnx.get(0), Runtimes.ONNX));
        }

        /** The files to try in a folder, in MLServer's order; none if the implementation is no forest's. */
        private List<String> forestNames() {
            return switch (implementation) {
                case XGBOOST, "mlserver_xgboost.xgboost.XGBoostModel" ->
                    List.of("model.bst", "model.json", "model.ubj");
                case LIGHTGBM, "mlserver_lightgbm.lightgbm.LightGBMModel" -> List.of("model.bst", "model.txt");
                // MLServer may get the implementation from its environment.
                case "" -> List.of("model.bst", "model.json", "model.ubj", "model.txt");
                default -> List.of();
            };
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
