package dev.glasshive.core.repository.format;

import dev.glasshive.core.config.ModelSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Our own layout: {@link ModelFileType#LAYOUTS}, with the settings in {@code NAME/model.yaml}. */
record GlasshiveFormat(ModelFolders folders) implements ModelFormat {
    /** Triton serves these without a {@code config.pbtxt}, so their owners are told why we do not. */
    private static final List<String> UNSUPPORTED_FILES =
            List.of("model.py", "model.pt", "model.plan", "model.savedmodel", "model.graphdef", "model.xml");

    /** Python code that stands for the model, so that the forest beside it may be only a part. */
    static final List<String> PYTHON_FILES = List.of("model.py", "MLmodel");

    @Override
    public Optional<List<VersionCandidate>> read(Entry entry) throws IOException {
        Path path = entry.path();
        if (!entry.isFolder()) {
            Path home = entry.boundary() == null ? null : RepositoryLayout.homeOf(path);
            List<VersionCandidate> only = List.of(VersionCandidate.named("1", path));
            return Optional.of(home == null ? only : folders.withYaml(home, only, () -> ModelSettings.DEFAULTS));
        }
        List<VersionCandidate> found = new ArrayList<>();
        folders.findVersions(path, ModelFileType.fileNames(), RepositoryLayout.YAML_FILES)
                .forEach((version, files) -> files.stream()
                        .filter(file -> RepositoryLayout.isOnnxFile(file) || !isBesidePython(file))
                        .forEach(file -> found.add(VersionCandidate.named(version.toString(), file))));
        return Optional.of(
                found.isEmpty() ? unsupportedIn(path) : folders.withYaml(path, found, () -> ModelSettings.DEFAULTS));
    }

    private boolean isBesidePython(Path file) {
        return PYTHON_FILES.stream().map(file::resolveSibling).anyMatch(folders.source()::exists);
    }

    private List<VersionCandidate> unsupportedIn(Path folder) throws IOException {
        return folders.source().list(folder).stream()
                .filter(entry -> RepositoryLayout.versionOf(entry).isPresent())
                .flatMap(version -> UNSUPPORTED_FILES.stream().map(version::resolve))
                .filter(folders.source()::exists)
                .limit(1)
                .map(file -> VersionCandidate.unusable(
                        file,
                        "only ONNX, XGBoost and LightGBM files are served: export the model to VERSION/model.onnx;"
                                + " Python code has to move into the graph or the client"))
                .toList();
    }
}
