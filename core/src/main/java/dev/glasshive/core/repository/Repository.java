package dev.glasshive.core.repository;

import dev.glasshive.common.Failures;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.repository.format.ContentCache;
import dev.glasshive.core.repository.format.MlServerIndex;
import dev.glasshive.core.repository.format.MlServerSettings;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.format.RepositoryWarnings;
import dev.glasshive.core.repository.format.UnservedFile;
import dev.glasshive.core.repository.format.UnservedFinder;
import dev.glasshive.core.repository.format.VersionCandidate;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The models in one source, in any mix of formats. Thread-safe. Its methods read files, so call them off the event loops. */
public final class Repository {
    private static final String RESERVED_NAME = "__other__";
    /** The files of the top folder that hold settings of the server. */
    public static final List<String> SERVER_SETTINGS =
            List.of("glasshive.yaml", "glasshive.yml", MlServerSettings.FILE);

    private final RepositorySource source;
    private final Path root;
    private final RepositoryWarnings warnings;
    private final ContentCache contents;
    private final UnservedFinder unserved;
    private final VersionReader reader;
    private final MlServerIndex declarations;
    private final PathBoundary boundary;
    private final Optional<SoleModel> sole;

    /** The paths that calls have tied to names, as they were written. */
    private final Map<String, String> links = new ConcurrentHashMap<>();

    public Repository(Path folder) {
        this(new FolderSource(folder), ModelDefaults.BUILT_IN);
    }

    public Repository(RepositorySource source, ModelDefaults defaults) {
        this(source, defaults, Optional.empty());
    }

    /** With a {@code modelName}, the source holds that one model. */
    public Repository(RepositorySource source, ModelDefaults defaults, Optional<String> modelName) {
        this.source = source;
        this.root = source.root();
        this.warnings = new RepositoryWarnings(root);
        this.contents = new ContentCache(source);
        this.unserved = new UnservedFinder(source, contents, warnings, this::isTaken);
        this.reader = new VersionReader(source, contents, unserved, warnings, defaults);
        this.declarations = new MlServerIndex(source, unserved);
        this.boundary = new PathBoundary(root);
        this.sole = modelName.map(name -> new SoleModel(name, source, contents));
    }

    public RepositorySource source() {
        return source;
    }

    /** Orders these labels of one model: as numbers if all are numbers, and otherwise as text. The last is the default. */
    public static Comparator<String> orderOf(List<String> labels) {
        return VersionReader.orderOf(labels);
    }

    /** The number in a version as a folder or a caller spells it. */
    public static OptionalLong parseVersion(String text) {
        return RepositoryLayout.parseVersion(text);
    }

    /**
     * Scans the whole repository for the names that may be models'.
     *
     * @param known whether the server has a model of that name
     * @param dataFiles gives the external data files that a model is known to have
     * @throws IOException also if an empty folder has taken the repository's place, as when a volume is unmounted
     */
    public Collection<ScanResult> scan(Predicate<String> known, Function<String, List<Path>> dataFiles)
            throws IOException {
        if (sole.isPresent()) {
            return withLinked(
                    new ArrayList<>(
                            List.of(sole.get().scan(dataFiles.apply(sole.get().name())))),
                    dataFiles);
        }
        List<ScanResult> results = new ArrayList<>();
        List<Path> declared = new ArrayList<>();
        List<Path> strays = new ArrayList<>();
        Map<String, List<Path>> byName = new LinkedHashMap<>();
        for (Path entry : source.list(root)) {
            if (RepositoryLayout.isDeclaration(entry)) {
                declared.add(entry);
                continue;
            }
            byName.computeIfAbsent(RepositoryLayout.stem(entry), unused -> new ArrayList<>(1))
                    .add(entry);
        }
        byName.forEach((name, candidates) -> {
            ScanResult result = ScanResult.of(source, contents, name, candidates, dataFiles.apply(name));
            declared.addAll(result.declarations());
            if (!result.entries().isEmpty()) {
                results.add(result);
            } else if (known.test(name)) {
                // A link that leads nowhere is a fault, such as a missing volume. A deleted model leaves no link.
                candidates.stream()
                        .filter(entry -> source.isListed(entry) && !source.exists(entry))
                        .findFirst()
                        .ifPresent(link -> results.add(
                                ScanResult.failed(name, candidates, link + " is a link that leads nowhere", false)));
            }
            for (Path other : candidates) {
                if (!result.entries().contains(other)
                        && !(RepositoryLayout.fileName(other).equals(name) && source.isFolder(other))) {
                    scanOther(other, results, declared, strays);
                }
            }
        });
        addDeclared(results, declared, dataFiles);
        // With a model-settings.json of its own, the top folder is one model's, and so are the files in it.
        if (declared.stream().map(Path::getParent).anyMatch(root::equals)) {
            results.removeIf(found -> found.entries().stream().allMatch(RepositoryLayout::needsPython));
        } else if (!strays.isEmpty()) {
            Set<String> names = results.stream().map(ScanResult::name).collect(Collectors.toSet());
            strays.forEach(file -> unserved.atTop(file, names::contains));
        }
        contents.endScan(known);
        withLinked(results, dataFiles);
        source.checkAvailable(!byName.isEmpty() && !results.isEmpty());
        return results;
    }

    /** Puts the models that calls have registered into the results, in the place of any with their names. */
    private List<ScanResult> withLinked(List<ScanResult> results, Function<String, List<Path>> dataFiles) {
        Map<String, String> linked = Map.copyOf(links);
        results.removeIf(found -> {
            if (linked.containsKey(found.name())) {
                found.entries()
                        .forEach(entry ->
                                warnings.about(entry, "is not served under its own name: a registered model has that"));
            }
            return linked.containsKey(found.name());
        });

        linked.forEach(
                (name, path) -> results.add(ScanResult.ofLinked(source, name, entryAt(path), dataFiles.apply(name))));
        return results;
    }

    /** Scans for one name, as the store has it now. */
    public ScanResult find(String name) throws IOException {
        return find(name, false);
    }

    /** As {@link #find(String)}. {@code isComplete} says that a caller vouches for the model's files as they are. */
    public ScanResult find(String name, boolean isComplete) throws IOException {
        String link = links.get(name);
        if (link != null) {
            refreshAt(link, isComplete);
            return findLinked(name, link);
        }
        if (sole.isPresent()) {
            source.refresh("", isComplete);
            return sole.get().name().equals(name) ? sole.get().scan(List.of()) : ScanResult.ofNothing(name);
        }
        source.refresh(name, isComplete);
        ScanResult listed = findListed(name);
        if (source.downloads().isEmpty() || (!listed.entries().isEmpty() && declarations.isEmpty())) {
            return listed;
        }
        // A model-settings.json anywhere in the bucket may have the name.
        source.refresh("", false);
        return findListed(name);
    }

    /** Scans for a name that is tied to no path, without asking a remote store what it has now. */
    public ScanResult findListed(String name) throws IOException {
        List<Path> all = source.list(root);
        List<Path> candidates = all.stream()
                .filter(entry -> RepositoryLayout.fileName(entry).equals(name)
                        || RepositoryLayout.stem(entry).equals(name))
                .toList();
        ScanResult result = ScanResult.of(source, contents, name, candidates, List.of());
        if (result.entries().isEmpty() || !declarations.isEmpty()) {
            // A model-settings.json anywhere may have the name.
            result = scan(any -> false, any -> List.of()).stream()
                    .filter(found -> found.name().equals(name))
                    .findFirst()
                    .orElse(ScanResult.ofNothing(name));
        }
        if (result.fault().isPresent()) {
            throw new IOException(result.fault().get());
        }
        source.checkAvailable(!all.isEmpty());
        return result;
    }

    /** Has the store asked for what it has at a caller's path now. */
    public void refreshAt(String path, boolean isComplete) throws IOException {
        Path relative = Path.of(path).normalize();
        String top = relative.getName(0).toString();
        // A single name may be a folder's, or a file's with any extension or none.
        boolean isFolder = relative.getNameCount() > 1 || source.isFolder(root.resolve(top));
        source.refresh(isFolder ? top : "", isFolder && isComplete);
    }

    /** Scans a path that has been tied to the name, whether or not it holds a model. */
    public ScanResult findLinked(String name, String path) {
        return ScanResult.ofLinked(source, name, entryAt(path), List.of());
    }

    /** Whether a scan would give the same result. This does not list the top folder, which may be large. */
    public boolean isUnchanged(ScanResult seen, List<Path> dataFiles) throws IOException {
        String link = links.get(seen.name());
        if (link != null || seen.linked()) {
            return link != null
                    && ScanResult.ofLinked(source, seen.name(), entryAt(link), dataFiles)
                            .equals(seen);
        }
        if (sole.isPresent()) {
            return rescan(seen, dataFiles).fingerprint() == seen.fingerprint();
        }
        List<Path> entries = seen.entries();
        if (entries.isEmpty()) {
            source.checkAvailable(false);
            entries = Stream.concat(Stream.of(""), ModelFileType.ALL.stream().map(ModelFileType::extension))
                    .distinct()
                    .map(extension -> root.resolve(seen.name() + extension))
                    .toList();
        }
        return ScanResult.of(source, contents, seen.name(), entries, dataFiles).fingerprint() == seen.fingerprint();
    }

    /** Scans the entries of an earlier result again. */
    public ScanResult rescan(ScanResult seen, List<Path> dataFiles) throws IOException {
        String link = links.get(seen.name());
        if (link == null && sole.isPresent()) {
            return sole.get().name().equals(seen.name())
                    ? sole.get().scan(dataFiles)
                    : ScanResult.ofNothing(seen.name());
        }
        return link == null
                ? ScanResult.of(source, contents, seen.name(), seen.entries(), dataFiles)
                : ScanResult.ofLinked(source, seen.name(), entryAt(link), dataFiles);
    }

    /** Reads a model's versions, in rising order. There are none if the entries are no model. */
    public List<ModelSource> read(ScanResult result) {
        if (result.name().equals(RESERVED_NAME)) {
            result.entries().forEach(entry -> warnings.about(entry, "is not served: the metrics reserve that name"));
            return List.of();
        }
        if (result.linked()) {
            Path entry = result.entries().get(0);
            try {
                return readLinked(result.name(), entry);
            } catch (IOException e) {
                // The model stays registered, since only a call may remove it.
                VersionCandidate broken = VersionCandidate.unusable(entry, "its path " + e.getMessage());
                return reader.order(result.name(), List.of(broken), boundary);
            }
        }
        return result.entries().isEmpty() ? List.of() : reader.read(result.name(), result.entries(), null);
    }

    /** Checks and scans a caller's path. A failure's message continues a sentence that starts with that path. */
    public ScanResult findAt(String name, String path) throws IOException {
        Path entry = boundary.resolve(path);
        try {
            refreshAt(path, false);
        } catch (IOException e) {
            throw new IOException("cannot be looked up: " + Failures.describe(e), e);
        }
        readLinked(name, entry);
        return ScanResult.ofLinked(source, name, entry, List.of());
    }

    /** The warnings so far about files that are not used. */
    public List<String> warnings() {
        return warnings.aboutFiles();
    }

    /** The model files found so far that are no version of any model. */
    public List<UnservedFile> unserved() {
        return warnings.unserved();
    }

    /** From now on the name means this path, and not what a scan finds. */
    public void link(String name, String path) {
        links.put(name, path);
    }

    public void unlink(String name) {
        links.remove(name);
    }

    public Optional<String> linkOf(String name) {
        return Optional.ofNullable(links.get(name));
    }

    private List<ModelSource> readLinked(String name, Path entry) throws IOException {
        boundary.check(entry);
        if (!source.isFolder(entry) && !source.isFile(entry)) {
            throw new IOException("is no file or folder in the repository");
        }
        for (Path settings : RepositoryLayout.settingsOf(source, entry)) {
            boundary.check(settings);
        }
        List<ModelSource> versions = reader.read(name, List.of(entry), boundary);
        if (versions.isEmpty()) {
            throw new IOException(
                    "is a folder with no " + ModelFileType.FILE_NAMES + ", nor a VERSION folder with one");
        }
        for (ModelSource version : versions) {
            boundary.check(version.file());
        }
        return versions;
    }

    /** Handles an entry that is not the model which its name suggests: a stray file, or a folder named like a model's file. */
    private void scanOther(Path entry, List<ScanResult> results, List<Path> declared, List<Path> strays) {
        if (!source.isFolder(entry)) {
            strays.add(entry);
            if (RepositoryLayout.isTritonFile(entry)) {
                warnings.about(entry, "is not read: this looks like one model's folder, so serve the folder above it");
            } else if (!SERVER_SETTINGS.contains(RepositoryLayout.fileName(entry))) {
                warnings.ifSettings(entry);
            }
        } else if (!RepositoryLayout.isSetAside(entry)) {
            ScanResult result =
                    ScanResult.of(source, contents, RepositoryLayout.fileName(entry), List.of(entry), List.of());
            declared.addAll(result.declarations());
            if (!result.entries().isEmpty()) {
                results.add(result);
            }
        }
    }

    private boolean isTaken(Path relative) {
        return declarations.pointsTo(root.resolve(relative)) || links.containsValue(relative.toString());
    }

    private Path entryAt(String link) {
        return root.resolve(Path.of(link).normalize());
    }

    /** Gives each model that MLServer's files declare one result, which also holds any other entry with its name. */
    private void addDeclared(List<ScanResult> results, List<Path> files, Function<String, List<Path>> dataFiles) {
        MlServerIndex.Declared declared = declarations.update(files);
        // The top folder's own model is not served a second time, under its file's name.
        declared.topLevelFile()
                .ifPresent(file -> results.removeIf(
                        found -> found.entries().stream().map(Path::normalize).anyMatch(file::startsWith)));
        results.removeIf(found -> {
            List<Path> namesakes = declared.filesByModel().get(found.name());
            if (namesakes != null) {
                namesakes.addAll(found.entries());
            }
            return namesakes != null;
        });
        declared.filesByModel()
                .forEach((name, all) -> results.add(ScanResult.of(source, contents, name, all, dataFiles.apply(name))));
    }
}
