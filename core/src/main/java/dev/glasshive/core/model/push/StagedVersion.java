package dev.glasshive.core.model.push;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.format.ContentCache;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.format.UnservedFile;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A pushed version in a repository of its own, in a temporary folder, beside the settings that it will have in the real one.
 * Its methods block, and throw a {@link Refusal} for a mistake in what was pushed.
 */
final class StagedVersion {
    static final int MAX_FILES = 10_000;

    /** A larger file beside the versions is no settings file, and is not downloaded for the trial. */
    private static final long MAX_SHARED_BYTES = 1 << 20;

    private final Path root;
    private final String name;
    private final String version;
    private final Path modelFolder;
    private final Path versionFolder;

    /** What is to be stored, by its path in the model's folder. The trial load may write further files. */
    private final Map<Path, Path> files = new TreeMap<>();

    /** Takes the files under {@code received} for its own. */
    StagedVersion(Path received, Path root, String name, String version) throws IOException {
        this.root = root;
        this.name = name;
        this.version = version;
        this.modelFolder = Files.createDirectories(root.resolve(name));
        this.versionFolder = Files.createDirectory(modelFolder.resolve(version));
        List<Path> found = filesIn(received);
        Set<Path> all = Set.copyOf(found);
        boolean isDeclared = found.stream().anyMatch(RepositoryLayout::isDeclaration);
        Path outer = commonFolderOf(found, received);
        Predicate<Path> shared = file ->
                !isDeclared && outer.equals(file.getParent()) && RepositoryLayout.isSettings(file, all::contains);
        // Beside its settings, a model's folder may have its files in the folder of one version.
        List<Path> own = found.stream().filter(shared.negate()).toList();
        Path top = own.isEmpty() ? outer : commonFolderOf(own, received);
        Optional<Path> misnamed = soleMisnamed(found, top);
        for (Path file : found) {
            boolean isShared = shared.test(file);
            Path relative = misnamed.filter(file::equals)
                    .flatMap(RepositoryLayout::standardNameOf)
                    .map(Path::of)
                    .orElse((isShared ? outer : top).relativize(file));
            Path place = (isShared ? modelFolder : versionFolder).resolve(relative);
            files.put(modelFolder.relativize(place), place);
            Files.createDirectories(requireNonNull(place.getParent()));
            Files.move(file, place);
        }
    }

    /** Whether any file is one that Python would run or unpickle. */
    boolean hasCode() {
        return files.keySet().stream()
                .anyMatch(file ->
                        RepositoryLayout.needsPython(file) || file.toString().matches("(?is).*\\.(py[cd]?|so)"));
    }

    boolean isDeclared() {
        return files.keySet().stream().anyMatch(RepositoryLayout::isDeclaration);
    }

    long bytes() {
        return files.values().stream().mapToLong(file -> file.toFile().length()).sum();
    }

    /** Adds what all versions of the model share in the real repository. Pushed settings must be the same as those. */
    void shareWith(RepositorySource real) throws IOException {
        Path home = real.root().resolve(name);
        if (!real.isFolder(home) || real.list(home).isEmpty()) {
            return;
        }
        for (Path pushed : sharedFiles()) {
            Path present = real.fetch(home.resolve(pushed));
            if (!real.exists(present) || Files.mismatch(present, modelFolder.resolve(pushed)) >= 0) {
                throw Refusal.conflict("the pushed " + pushed + " differs from what model " + Text.quote(name)
                        + " has. It applies to all versions, so change it in the repository, or push without it");
            }
            files.remove(pushed);
        }
        for (Path entry : real.list(home)) {
            if (real.isFile(entry) && isShared(entry, real) && real.sizeOf(entry) <= MAX_SHARED_BYTES) {
                real.fetch(entry);
            }
        }
        // The local folder also has what is hidden from scans, such as a Python environment that model.yaml names.
        try (Stream<Path> entries = Files.isDirectory(home) ? Files.list(home) : Stream.empty()) {
            for (Path entry : entries.filter(entry -> isShared(entry, real)).toList()) {
                Path link = modelFolder.resolve(RepositoryLayout.fileName(entry));
                if (!Files.exists(link)) {
                    Files.createSymbolicLink(link, entry.toAbsolutePath());
                }
            }
        }
    }

    /** Reads the version as a scan would. */
    ModelSource read(ModelDefaults defaults) throws IOException {
        Repository repository = new Repository(new FolderSource(root), defaults);
        List<ModelSource> found = repository.read(repository.find(name));
        if (found.size() == 1
                && (found.get(0).problem() != null || found.get(0).versionName().equals(version))) {
            return found.get(0);
        } else if (isDeclared()) {
            throw Refusal.invalid("the pushed model-settings.json must have the name " + Text.quote(name)
                    + " and the parameters.version " + Text.quote(version));
        }
        throw Refusal.invalid(repository.unserved().stream()
                .map(UnservedFile::problem)
                .findFirst()
                .orElse("the push has no " + ModelFileType.FILE_NAMES));
    }

    /** A model's first push may bring its settings, and then the model's folder is what appears at once. */
    void addTo(RepositorySource real) throws IOException {
        Path home = real.root().resolve(name);
        if (sharedFiles().isEmpty()) {
            Map<Path, Path> own = new TreeMap<>();
            files.values().forEach(file -> own.put(versionFolder.relativize(file), file));
            real.addFolder(home.resolve(version), own);
        } else {
            real.addFolder(home, files);
        }
    }

    private List<Path> sharedFiles() {
        return files.keySet().stream().filter(file -> file.getNameCount() == 1).toList();
    }

    private static boolean isShared(Path entry, RepositorySource real) {
        return RepositoryLayout.isForAllVersions(entry) || !RepositoryLayout.marksModelFolder(entry, real);
    }

    private static List<Path> filesIn(Path folder) throws IOException {
        List<Path> found;
        try (Stream<Path> walk = Files.find(folder, Integer.MAX_VALUE, (path, facts) -> !facts.isDirectory())) {
            found = walk.filter(file ->
                            !RepositoryLayout.isClutter(folder.relativize(file).toString()))
                    .toList();
        }
        for (Path file : found) {
            String shown = folder.relativize(file).toString();
            if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
                throw Refusal.invalid(
                        Text.quote(shown) + " is a link; pack the file itself, as tar --dereference does");
            } else if (!Text.printable(shown).equals(shown)) {
                throw Refusal.invalid("the name " + Text.quote(shown) + " is not printable");
            }
        }
        if (found.isEmpty()) {
            throw Refusal.invalid("the push has no file");
        }
        return found;
    }

    /** An archive often has all its files in one folder. */
    private static Path commonFolderOf(List<Path> files, Path received) {
        Path common = requireNonNull(files.get(0).getParent());
        for (Path file : files) {
            while (!file.startsWith(common) && !common.equals(received)) {
                common = requireNonNull(common.getParent());
            }
        }
        return common;
    }

    /** A file such as {@code iris.onnx} becomes {@code model.onnx}, if nothing else could be meant. */
    private static Optional<Path> soleMisnamed(List<Path> files, Path top) {
        FolderSource source = new FolderSource(top);
        ContentCache contents = new ContentCache(source);
        List<Path> own =
                files.stream().filter(file -> top.equals(file.getParent())).toList();
        List<Path> models = own.stream().filter(contents::isModel).toList();
        return models.size() == 1 && own.stream().noneMatch(file -> RepositoryLayout.marksModelFolder(file, source))
                ? Optional.of(models.get(0))
                : Optional.empty();
    }
}
