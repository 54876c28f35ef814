package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileStamp;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.format.MlServerModel;
import dev.glasshive.core.repository.format.ModelFileException;
import dev.glasshive.core.repository.format.TritonFile;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds one model's versions and settings. */
final class ModelFolders {
    private static final String MODEL_FILE = "model" + RepositoryLayout.ENDING;
    private static final List<String> YAML_FILES = List.of("model.yaml", "model.yml");

    private static final List<String> SETTINGS_FILES =
            Stream.concat(YAML_FILES.stream(), Stream.of(TritonSetup.FILE)).toList();
    private static final List<String> OTHER_FORMATS =
            List.of("model.py", "model.pt", "model.plan", "model.savedmodel", "model.graphdef", "model.xml");

    private final Path root;
    private final RepositoryWarnings notices;

    ModelFolders(Path root, RepositoryWarnings notices) {
        this.root = root;
        this.notices = notices;
    }

    /** Its versions, in rising order. An entry is a model's file, its folder, or a {@code model-settings.json}. */
    List<ModelSource> read(String name, List<Path> entries, @Nullable PathBoundary fence) {
        List<VersionCandidate> candidates = new ArrayList<>();
        for (Path entry : entries) {
            if (Files.isDirectory(entry)) {
                candidates.addAll(readFolder(name, entry, fence));
            } else if (RepositoryLayout.isDeclaration(entry)) {
                candidates.add(readDeclaration(entry, fence));
            } else {
                Path home = fence == null ? null : homeOf(entry);
                candidates.add(
                        home == null
                                ? new VersionCandidate("1", entry, ModelSettings.DEFAULTS, null)
                                : withYaml(home, "1", entry, () -> ModelSettings.DEFAULTS));
            }
        }
        if (candidates.isEmpty()) {
            notices.about(entries.get(0), "is not served: it has no " + MODEL_FILE + " and no VERSION/" + MODEL_FILE);
        }
        List<ModelSource> versions = Versions.order(name, candidates, notices, fence);
        versions.forEach(
                version -> notices.aboutSettings(name, version.settings().ignored()));
        return versions;
    }

    /** The settings files that go with a file or a folder that a caller has named. */
    static List<Path> settingsOf(Path entry) {
        Path home = Files.isDirectory(entry) ? entry : homeOf(entry);
        return home == null
                ? List.of()
                : SETTINGS_FILES.stream().map(home::resolve).toList();
    }

    private static @Nullable Path homeOf(Path file) {
        return RepositoryLayout.fileName(file).equalsIgnoreCase(MODEL_FILE) ? file.getParent() : null;
    }

    private List<VersionCandidate> readFolder(String name, Path folder, @Nullable PathBoundary fence) {
        try {
            if (RepositoryLayout.hasTritonFile(folder)) {
                return readTriton(name, folder, fence);
            }
            List<Path> declarations = fence == null ? List.of() : ScanResult.declarationsIn(folder);
            if (!declarations.isEmpty()) {
                return declarations.stream()
                        .map(file -> readDeclaration(file, fence))
                        .toList();
            }
            NavigableMap<Long, List<Path>> files = findVersions(folder, MODEL_FILE, YAML_FILES);
            return files.isEmpty()
                    ? otherFormatIn(folder).stream().toList()
                    : spread(withYaml(folder, "", folder, () -> ModelSettings.DEFAULTS), files);
        } catch (IOException e) {
            return List.of(new VersionCandidate(
                    "1", folder, ModelSettings.DEFAULTS, "its folder cannot be read: " + Failures.describe(e)));
        }
    }

    /** Triton serves these without a {@code config.pbtxt}. */
    private Optional<VersionCandidate> otherFormatIn(Path folder) throws IOException {
        return RepositoryLayout.list(folder).stream()
                .filter(entry -> Repository.parseVersion(RepositoryLayout.fileName(entry))
                        .isPresent())
                .flatMap(version -> OTHER_FORMATS.stream().map(version::resolve))
                .filter(Files::exists)
                .findFirst()
                .map(file -> new VersionCandidate(
                        "1",
                        file,
                        ModelSettings.DEFAULTS,
                        "only ONNX files are served: export the model to VERSION/" + MODEL_FILE
                                + "; Python code has to move into the graph or the client"));
    }

    /** A model that is refused is there all the same, so that its callers learn why. */
    private List<VersionCandidate> readTriton(String name, Path folder, @Nullable PathBoundary fence)
            throws IOException {
        Path path = folder.resolve(TritonSetup.FILE);
        try {
            TritonFile file = new TritonFile(folder, notices.shown(path));
            file.check();
            file.namedFiles().forEach(named -> checkFence(fence, named));
            String fileName = file.modelFileName().isEmpty() ? MODEL_FILE : file.modelFileName();
            NavigableMap<Long, List<Path>> files = findVersions(folder, fileName, SETTINGS_FILES);
            Set<Long> present = Set.copyOf(files.keySet());
            files.keySet().retainAll(Set.copyOf(file.chooseVersions(files.navigableKeySet())));
            if (files.isEmpty()) {
                throw new ModelFileException(
                        present.isEmpty()
                                ? "there is no VERSION/" + fileName + " beside " + notices.shown(path)
                                        + ". Only ONNX files are served: export the model to one, or name it in default_model_filename"
                                : notices.shown(path) + ": version_policy takes none of the versions "
                                        + new TreeSet<>(present));
            }
            String stamp = FileStamp.of(file.namedFiles()).facts();
            return spread(withYaml(folder, "", folder, () -> file.settings(name, present, stamp)), files);
        } catch (SettingsException | ModelFileException e) {
            long highest = RepositoryLayout.list(folder).stream()
                    .flatMapToLong(entry -> Repository.parseVersion(RepositoryLayout.fileName(entry)).stream())
                    .max()
                    .orElse(1);
            return List.of(VersionCandidate.refused(Long.toString(highest), path, folder, e));
        }
    }

    private VersionCandidate readDeclaration(Path path, @Nullable PathBoundary fence) {
        Path folder = requireNonNull(path.getParent());
        // A broken file should not collide with the sound one of another version.
        String version =
                Repository.parseVersion(RepositoryLayout.fileName(folder)).isPresent()
                        ? RepositoryLayout.fileName(folder)
                        : "";
        try {
            checkFence(fence, path);
            YAML_FILES.forEach(yaml -> checkFence(fence, folder.resolve(yaml)));
            MlServerModel model = new MlServerModel(path, notices.shown(path));
            version = model.version();
            return withYaml(folder, version, model.modelFile(), model::settings);
        } catch (SettingsException | ModelFileException e) {
            return VersionCandidate.refused(version, path, folder, e);
        }
    }

    /** What {@code model.yaml} says goes before what another server's file does. */
    private VersionCandidate withYaml(Path home, String version, Path file, Supplier<ModelSettings> imported) {
        try {
            return new VersionCandidate(version, file, imported.get().overriddenIn(root, home), null);
        } catch (SettingsException e) {
            return VersionCandidate.refused(version, file, home, e);
        }
    }

    private static List<VersionCandidate> spread(VersionCandidate shared, Map<Long, List<Path>> files) {
        List<VersionCandidate> candidates = new ArrayList<>(files.size());
        files.forEach((version, paths) -> paths.forEach(file -> candidates.add(new VersionCandidate(
                version.toString(), file, shared.settings(), shared.problem(), shared.hasBadSettings()))));
        return candidates;
    }

    private NavigableMap<Long, List<Path>> findVersions(Path folder, String fileName, List<String> settingsRead)
            throws IOException {
        NavigableMap<Long, List<Path>> files = new TreeMap<>();
        for (Path entry : RepositoryLayout.list(folder)) {
            String name = RepositoryLayout.fileName(entry);
            OptionalLong version = Repository.parseVersion(name);
            if (!Files.isDirectory(entry) || name.equalsIgnoreCase(fileName)) {
                if (!settingsRead.contains(name)) {
                    addIfModel(files, 1, entry, fileName);
                }
            } else if (version.isPresent()) {
                addVersion(files, version.getAsLong(), entry, fileName);
            } else if (!name.startsWith("_") && Files.exists(entry.resolve(fileName))) {
                notices.about(entry, "is not served: a version's folder is named by a number");
            }
        }
        return files;
    }

    private void addVersion(Map<Long, List<Path>> files, long version, Path folder, String fileName)
            throws IOException {
        if (fileName.contains("/") && Files.exists(folder.resolve(fileName))) {
            files.computeIfAbsent(version, unused -> new ArrayList<>()).add(folder.resolve(fileName));
        }
        for (Path file : RepositoryLayout.list(folder)) {
            addIfModel(files, version, file, fileName);
        }
        if (!files.containsKey(version)) {
            notices.about(folder, "is not served: it has no " + fileName);
        }
    }

    private void addIfModel(Map<Long, List<Path>> files, long version, Path file, String fileName) {
        if (RepositoryLayout.fileName(file).equalsIgnoreCase(fileName)) {
            // Triton keeps a model with external data in a folder of the file's name.
            files.computeIfAbsent(version, unused -> new ArrayList<>())
                    .add(Files.isDirectory(file) ? file.resolve(MODEL_FILE) : file);
        } else if (RepositoryLayout.isOnnx(RepositoryLayout.fileName(file))) {
            notices.about(file, "is not served: inside this model's folder the file is named " + fileName);
        } else {
            notices.ifSettings(file);
        }
    }

    private void checkFence(@Nullable PathBoundary fence, Path file) {
        try {
            if (fence != null) {
                fence.check(file);
            }
        } catch (IOException e) {
            throw new ModelFileException(notices.shown(file) + " " + e.getMessage(), e);
        }
    }
}
