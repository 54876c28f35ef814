package dev.glasshive.core.repository.format;

import dev.glasshive.core.config.ModelSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Our own layout: {@link ModelFileType#LAYOUTS}, with the settings in {@code NAME/model.yaml}. */
record GlasshiveFormat(ModelFolders folders) implements ModelFormat {
    /** Triton serves these without a {@code config.pbtxt}, so their owners are told why we do not. */
    private static final List<String> UNSUPPORTED_FILES =
            List.of("model.py", "model.pt", "model.plan", "model.savedmodel", "model.graphdef", "model.xml");

    @Override
    public Optional<List<VersionCandidate>> read(Entry entry) throws IOException {
        Path path = entry.path();
        if (!entry.isFolder()) {
            Path home = entry.boundary() == null ? null : RepositoryLayout.homeOf(path);
            return Optional.of(List.of(
                    home == null
                            ? new VersionCandidate("1", path, ModelSettings.DEFAULTS, null, false)
                            : folders.withYaml(home, "1", path, () -> ModelSettings.DEFAULTS)));
        }
        Map<Long, List<Path>> files =
                folders.findVersions(path, ModelFileType.fileNames(), RepositoryLayout.YAML_FILES);
        return Optional.of(
                files.isEmpty() ? unsupportedIn(path) : folders.withYaml(path, files, () -> ModelSettings.DEFAULTS));
    }

    private List<VersionCandidate> unsupportedIn(Path folder) throws IOException {
        return folders.source().list(folder).stream()
                .filter(entry -> RepositoryLayout.versionOf(entry).isPresent())
                .flatMap(version -> UNSUPPORTED_FILES.stream().map(version::resolve))
                .filter(folders.source()::exists)
                .limit(1)
                .map(file -> VersionCandidate.unusable(
                        file,
                        "only ONNX files are served: export the model to VERSION/" + ModelFileType.DEFAULT.fileName()
                                + "; Python code has to move into the graph or the client"))
                .toList();
    }
}
