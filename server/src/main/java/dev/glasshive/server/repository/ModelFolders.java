package dev.glasshive.server.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.server.foreign.MlServerModel;
import dev.glasshive.server.foreign.TritonFile;
import dev.glasshive.server.settings.ModelSettings;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Failures;
import dev.glasshive.server.triton.TritonSetup;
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
    private static final String MODEL_FILE = "model" + Layout.ENDING;
    private static final List<String> YAML_FILES = List.of("model.yaml", "model.yml");

    private static final List<String> SETTINGS_FILES =
            Stream.concat(YAML_FILES.stream(), Stream.of(TritonSetup.FILE)).toList();
    private static final List<String> OTHER_FORMATS =
            List.of("model.py", "model.pt", "model.plan", "model.savedmodel", "model.graphdef", "model.xml");

    private final Path root;
    private final Notices notices;

    ModelFolders(Path root, Notices notices) {
        this.root = root;
        this.notices = notices;
    }

    /** Its versions, in rising order. An entry is a model's file, its folder, or a {@code model-settings.json}. */
    List<ModelSource> read(String name, List<Path> entries, @Nullable Fence fence) {
        List<Candidate> candidates = new ArrayList<>();
        for (Path entry : entries) {
            if (Files.isDirectory(entry)) {
                candidates.addAll(readFolder(name, entry, fence));
            } else if (Layout.isDeclaration(entry)) {
                candidates.add(readDeclaration(entry, fence));
            } else {
                Path home = fence == null ? null : homeOf(entry);
                candidates.add(
                        home == null
                                ? new Candidate("1", entry, ModelSettings.DEFAULTS, null)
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
        return Layout.fileName(file).equalsIgnoreCase(MODEL_FILE) ? file.getParent() : null;
    }

    private List<Candidate> readFolder(String name, Path folder, @Nullable Fence fence) {
        try {
            if (Layout.hasTritonFile(folder)) {
                return readTriton(name, folder, fence);
            }
            List<Path> declarations = fence == null ? List.of() : Sighting.declarationsIn(folder);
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
            return List.of(new Candidate(
                    "1", folder, ModelSettings.DEFAULTS, "its folder cannot be read: " + Failures.describe(e)));
        }
    }

    /** Triton serves these without a {@code config.pbtxt}. */
    private Optional<Candidate> otherFormatIn(Path folder) throws IOException {
        return Layout.list(folder).stream()
                .filter(entry -> Repository.parseVersion(Layout.fileName(entry)).isPresent())
                .flatMap(version -> OTHER_FORMATS.stream().map(version::resolve))
                .filter(Files::exists)
                .findFirst()
                .map(file -> new Candidate(
                        "1",
                        file,
                        ModelSettings.DEFAULTS,
                        "only ONNX files are served: export the model to VERSION/" + MODEL_FILE
                                + "; Python code has to move into the graph or the client"));
    }

    /** A model that is refused is there all the same, so that its callers learn why. */
    private List<Candidate> readTriton(String name, Path folder, @Nullable Fence fence) throws IOException {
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
                throw new SettingsException(
                        present.isEmpty()
                                ? "there is no VERSION/" + fileName + " beside " + notices.shown(path)
                                        + ". Only ONNX files are served: export the model to one, or name it in default_model_filename"
                                : notices.shown(path) + ": version_policy takes none of the versions "
                                        + new TreeSet<>(present));
            }
            String stamp = FileStamp.of(file.namedFiles()).facts();
            return spread(withYaml(folder, "", folder, () -> file.settings(name, present, stamp)), files);
        } catch (SettingsException e) {
            long highest = Layout.list(folder).stream()
                    .flatMapToLong(entry -> Repository.parseVersion(Layout.fileName(entry)).stream())
                    .max()
                    .orElse(1);
            return List.of(new Candidate(Long.toString(highest), path, ModelSettings.salvage(folder), e.getMessage()));
        }
    }

    private Candidate readDeclaration(Path path, @Nullable Fence fence) {
        Path folder = requireNonNull(path.getParent());
        // A broken file should not collide with the sound one of another version.
        String version = Repository.parseVersion(Layout.fileName(folder)).isPresent() ? Layout.fileName(folder) : "";
        try {
            checkFence(fence, path);
            YAML_FILES.forEach(yaml -> checkFence(fence, folder.resolve(yaml)));
            MlServerModel model = new MlServerModel(path, notices.shown(path));
            version = model.version();
            return withYaml(folder, version, model.modelFile(), model::settings);
        } catch (SettingsException e) {
            return new Candidate(version, path, ModelSettings.salvage(folder), e.getMessage());
        }
    }

    /** What {@code model.yaml} says goes before what another server's file does. */
    private Candidate withYaml(Path home, String version, Path file, Supplier<ModelSettings> imported) {
        try {
            return new Candidate(version, file, imported.get().overriddenIn(root, home), null);
        } catch (SettingsException e) {
            return new Candidate(version, file, ModelSettings.salvage(home), e.getMessage());
        }
    }

    private static List<Candidate> spread(Candidate shared, Map<Long, List<Path>> files) {
        List<Candidate> candidates = new ArrayList<>(files.size());
        files.forEach((version, paths) -> paths.forEach(
                file -> candidates.add(new Candidate(version.toString(), file, shared.settings(), shared.problem()))));
        return candidates;
    }

    private NavigableMap<Long, List<Path>> findVersions(Path folder, String fileName, List<String> settingsRead)
            throws IOException {
        NavigableMap<Long, List<Path>> files = new TreeMap<>();
        for (Path entry : Layout.list(folder)) {
            String name = Layout.fileName(entry);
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
        for (Path file : Layout.list(folder)) {
            addIfModel(files, version, file, fileName);
        }
        if (!files.containsKey(version)) {
            notices.about(folder, "is not served: it has no " + fileName);
        }
    }

    private void addIfModel(Map<Long, List<Path>> files, long version, Path file, String fileName) {
        if (Layout.fileName(file).equalsIgnoreCase(fileName)) {
            // Triton keeps a model with external data in a folder of the file's name.
            files.computeIfAbsent(version, unused -> new ArrayList<>())
                    .add(Files.isDirectory(file) ? file.resolve(MODEL_FILE) : file);
        } else if (Layout.isOnnx(Layout.fileName(file))) {
            notices.about(file, "is not served: inside this model's folder the file is named " + fileName);
        } else {
            notices.ifSettings(file);
        }
    }

    private void checkFence(@Nullable Fence fence, Path file) {
        try {
            if (fence != null) {
                fence.check(file);
            }
        } catch (IOException e) {
            throw new SettingsException(notices.shown(file) + " " + e.getMessage(), e);
        }
    }
}
