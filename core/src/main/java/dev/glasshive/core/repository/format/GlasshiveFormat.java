package dev.glasshive.core.repository.format;

import dev.glasshive.common.TextFiles;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.PipelineGraph;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Our own layout: {@link ModelFileType#LAYOUTS}, with the settings in {@code NAME/model.yaml}. */
record GlasshiveFormat(ModelFolders folders) implements ModelFormat {
    /** Triton serves these without a {@code config.pbtxt}, so their owners are told why we do not. */
    private static final List<String> UNSUPPORTED_FILES =
            List.of("model.pt", "model.plan", "model.savedmodel", "model.graphdef", "model.xml");

    private static final int MAX_MLFLOW_BYTES = 4 << 20;
    private static final Pattern NAMES_MODEL_PY = Pattern.compile("(?m)^\\s*model_code_path:.*\\bmodel\\.py\\W*$");

    @Override
    public Optional<List<VersionCandidate>> read(Entry entry) throws IOException {
        Path path = entry.path();
        if (!entry.isFolder()) {
            Path home = entry.boundary() == null ? null : RepositoryLayout.homeOf(path);
            List<VersionCandidate> only = List.of(VersionCandidate.named("1", path, folders));
            return Optional.of(home == null ? only : folders.withYaml(home, only, usual -> usual));
        }
        List<VersionCandidate> found = new ArrayList<>();
        folders.findVersions(path, ModelFileType.fileNames(), RepositoryLayout.YAML_FILES)
                .forEach((version, files) -> files.stream()
                        .filter(file -> RepositoryLayout.isOnnxFile(file) || !isPart(file))
                        .forEach(file -> found.add(VersionCandidate.named(version.toString(), file, folders))));
        if (found.isEmpty()) {
            found.addAll(pipelineIn(path));
        }
        return Optional.of(found.isEmpty() ? unsupportedIn(path) : folders.withYaml(path, found, usual -> usual));
    }

    /** A pipeline has no file but its settings. */
    private List<VersionCandidate> pipelineIn(Path folder) {
        return RepositoryLayout.YAML_FILES.stream()
                .map(folder::resolve)
                .map(folders.source()::fetch)
                .filter(folders.source()::exists)
                .limit(1)
                .filter(yaml -> ModelSettings.mentionsSteps(folder))
                .map(yaml -> VersionCandidate.declared("1", yaml, PipelineGraph.RUNTIME))
                .toList();
    }

    /** Whether a {@code model.py} or an {@code MLmodel} beside the file stands for the model. */
    private boolean isPart(Path file) {
        Path code = file.resolveSibling(ModelFileType.PYTHON_CODE.fileName());
        Path mlflow = file.resolveSibling(ModelFileType.MLFLOW.fileName());
        boolean hasCode = folders.source().exists(code);
        boolean hasMlflow = folders.source().exists(mlflow);
        if (!RepositoryLayout.standsForFolder(file)) {
            return hasCode || hasMlflow;
        }
        return hasCode && hasMlflow && RepositoryLayout.isMlflowFile(file) != namesModelPy(mlflow);
    }

    /** MLflow copies the script of a model that is logged as code into the folder, and that is often a model.py. */
    private boolean namesModelPy(Path mlflow) {
        try {
            return NAMES_MODEL_PY
                    .matcher(TextFiles.read(folders.source().fetch(mlflow), MAX_MLFLOW_BYTES))
                    .find();
        } catch (IOException e) {
            return false;
        }
    }

    private List<VersionCandidate> unsupportedIn(Path folder) throws IOException {
        return folders.source().list(folder).stream()
                .filter(entry -> RepositoryLayout.versionOf(entry).isPresent())
                .flatMap(version -> UNSUPPORTED_FILES.stream().map(version::resolve))
                .filter(folders.source()::exists)
                .limit(1)
                .map(file -> VersionCandidate.unusable(
                        file,
                        "no runtime here reads this format: export the model to VERSION/model.onnx, or load it in a"
                                + " model.py and serve with --python"))
                .toList();
    }
}
