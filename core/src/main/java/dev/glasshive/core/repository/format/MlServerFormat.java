package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileFacts;
import dev.glasshive.common.SettingsException;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** MLServer's layout: a {@code model-settings.json} for each version, which names the model and its file. */
record MlServerFormat(ModelFolders folders) implements ModelFormat {
    @Override
    public Optional<List<VersionCandidate>> read(Entry entry) throws IOException {
        Path path = entry.path();
        List<Path> declarations = new ArrayList<>(0);
        if (!entry.isFolder() && RepositoryLayout.isDeclaration(path)) {
            declarations.add(path);
        } else if (entry.isFolder() && entry.boundary() != null && !RepositoryLayout.isSetAside(path)) {
            // A scan makes each declaration an entry, but a caller may name the folder that holds them.
            try {
                RepositoryLayout.fingerprint(
                        folders.source(), 0, path, new FileFacts(true, 0), RepositoryLayout.DEPTH, declarations);
            } catch (IOException e) {
                return Optional.empty();
            }
        }
        return declarations.isEmpty()
                ? Optional.empty()
                : Optional.of(declarations.stream()
                        .map(file -> readVersion(entry, file))
                        .toList());
    }

    private VersionCandidate readVersion(Entry entry, Path file) {
        Path folder = requireNonNull(file.getParent());
        // A broken file takes its folder's version, so that it does not collide with the sound file of another.
        String version = RepositoryLayout.versionOf(folder).isPresent() ? RepositoryLayout.fileName(folder) : "";
        try {
            folders.checkBoundary(entry, file);
            RepositoryLayout.YAML_FILES.forEach(yaml -> folders.checkBoundary(entry, folder.resolve(yaml)));
            MlServerModel model =
                    new MlServerModel(folders.source(), file, folders.warnings().shown(file));
            version = model.version();
            MlServerTarget target = model.target();
            List<VersionCandidate> only = List.of(VersionCandidate.declared(version, target.file(), target.runtime()));
            return folders.withYaml(folder, only, usual -> model.settings(target, usual))
                    .get(0);
        } catch (SettingsException | ModelFileException e) {
            return VersionCandidate.declared(version, file, Runtimes.ONNX).refused(folder, e, folders.defaults());
        }
    }
}
