package dev.glasshive.core.repository;

import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.format.MlServerSettings;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A folder of {@code NAME.onnx}, {@code NAME/model.onnx} and {@code NAME/VERSION/model.onnx}, and of the models of Triton and MLServer, in any mix. */
public final class Repository {
    private static final String RESERVED_NAME = "__other__";
    private static final List<String> SERVER_SETTINGS =
            List.of("glasshive.yaml", "glasshive.yml", MlServerSettings.FILE);
    private static final Pattern VERSION = Pattern.compile("[vV]?(\\d{1,18})");
    private final Path root;
    private final RepositoryWarnings notices;
    private final ModelFolders folders;
    private final MlServerIndex declarations;
    private final PathBoundary fence;
    /** The paths that calls have tied to names, as they were written. */
    private final Map<String, String> links = new ConcurrentHashMap<>();
    /** Its identity in the file system, when it last had any. */
    private volatile @Nullable Object folderWithModels;

    public Repository(Path root) {
        this.root = root;
        this.notices = new RepositoryWarnings(root);
        this.folders = new ModelFolders(root, notices);
        this.declarations = new MlServerIndex(root, notices);
        this.fence = new PathBoundary(root);
    }

    /** The number in a version as a folder or a caller spells it. */
    public static OptionalLong parseVersion(String text) {
        Matcher version = VERSION.matcher(text);
        return version.matches() ? OptionalLong.of(Long.parseLong(version.group(1))) : OptionalLong.empty();
    }

    /**
     * Every name that may be a model's, in order.
     *
     * @param known whether the server has a model of that name
     * @param dataFiles gives those that a model is known to have
     * @throws IOException also if an empty folder has taken the repository's place, as when a volume is unmounted
     */
    public Collection<ScanResult> look(Predicate<String> known, Function<String, List<Path>> dataFiles)
            throws IOException {
        List<ScanResult> sightings = new ArrayList<>();
        List<Path> declared = new ArrayList<>();
        Map<String, List<Path>> byName = new LinkedHashMap<>();
        for (Path entry : RepositoryLayout.list(root)) {
            if (RepositoryLayout.isDeclaration(entry)) {
                declared.add(entry);
                continue;
            }
            byName.computeIfAbsent(
                            RepositoryLayout.withoutEnding(RepositoryLayout.fileName(entry)),
                            unused -> new ArrayList<>(1))
                    .add(entry);
        }
        byName.forEach((name, candidates) -> {
            ScanResult sighting = ScanResult.of(name, candidates, dataFiles.apply(name));
            declared.addAll(sighting.declarations());
            if (!sighting.entries().isEmpty()) {
                sightings.add(sighting);
            } else if (known.test(name)) {
                // Its volume may be away. Whoever deletes a model deletes its link too.
                candidates.stream()
                        .filter(entry -> Files.isSymbolicLink(entry) && !Files.exists(entry))
                        .findFirst()
                        .ifPresent(link -> sightings.add(new ScanResult(
                                name,
                                candidates,
                                ScanResult.NOTHING,
                                Optional.of(link + " is a link that leads nowhere"),
                                List.of(),
                                false)));
            }
            for (Path other : candidates) {
                if (!sighting.entries().contains(other)
                        && !(RepositoryLayout.fileName(other).equals(name) && Files.isDirectory(other))) {
                    lookAtOther(other, sightings, declared);
                }
            }
        });
        declarations.addTo(sightings, declared, dataFiles);
        Map<String, String> linked = Map.copyOf(links);
        sightings.removeIf(found -> {
            if (linked.containsKey(found.name())) {
                found.entries()
                        .forEach(entry ->
                                notices.about(entry, "is not served under its own name: a registered model has that"));
            }
            return linked.containsKey(found.name());
        });
        checkMounted(!byName.isEmpty() && (!sightings.isEmpty() || !linked.isEmpty()));
        linked.forEach((name, path) -> sightings.add(ScanResult.ofLinked(name, entryAt(path), dataFiles.apply(name))));
        return sightings;
    }

    /** A look for one name. */
    public ScanResult find(String name) throws IOException {
        String link = links.get(name);
        if (link != null) {
            return findLinked(name, link);
        }
        List<Path> all = RepositoryLayout.list(root);
        List<Path> candidates = all.stream()
                .filter(entry -> RepositoryLayout.fileName(entry).equals(name)
                        || RepositoryLayout.withoutEnding(RepositoryLayout.fileName(entry))
                                .equals(name))
                .toList();
        ScanResult sighting = ScanResult.of(name, candidates, List.of());
        if (sighting.entries().isEmpty() || declarations.exist()) {
            // A model-settings.json anywhere may have the name.
            sighting = look(any -> false, any -> List.of()).stream()
                    .filter(found -> found.name().equals(name))
                    .findFirst()
                    .orElse(ScanResult.ofNothing(name));
        }
        if (sighting.fault().isPresent()) {
            throw new IOException(sighting.fault().get());
        }
        checkMounted(!all.isEmpty());
        return sighting;
    }

    /** A look at a path that has been tied to the name, whatever is there now. */
    public ScanResult findLinked(String name, String path) {
        return ScanResult.ofLinked(name, entryAt(path), List.of());
    }

    /** Without listing the top folder, which may be large. */
    public boolean isStillAs(ScanResult seen, List<Path> dataFiles) throws IOException {
        String link = links.get(seen.name());
        if (link != null || seen.linked()) {
            return link != null
                    && ScanResult.ofLinked(seen.name(), entryAt(link), dataFiles)
                            .equals(seen);
        }
        List<Path> entries = seen.entries();
        if (entries.isEmpty()) {
            checkMounted(false);
            entries = List.of(root.resolve(seen.name()), root.resolve(seen.name() + RepositoryLayout.ENDING));
        }
        return ScanResult.of(seen.name(), entries, dataFiles).fingerprint() == seen.fingerprint();
    }

    /** A model's versions, in rising order; none if it is no model. */
    public List<ModelSource> read(ScanResult sighting) {
        if (sighting.name().equals(RESERVED_NAME)) {
            sighting.entries().forEach(entry -> notices.about(entry, "is not served: the metrics reserve that name"));
            return List.of();
        }
        if (sighting.linked()) {
            Path entry = sighting.entries().get(0);
            try {
                return readLinked(sighting.name(), entry);
            } catch (IOException e) {
                // It stays registered, since only a call takes it away.
                return List.of(new ModelSource(
                        sighting.name(),
                        1,
                        "1",
                        entry,
                        root.relativize(entry).toString(),
                        ModelSettings.DEFAULTS,
                        "its path " + e.getMessage(),
                        fence));
            }
        }
        return sighting.entries().isEmpty() ? List.of() : folders.read(sighting.name(), sighting.entries(), null);
    }

    /** A look at a path that a caller has named. The message of a failure goes after that path. */
    public ScanResult findAt(String name, String path) throws IOException {
        Path entry = fence.resolve(path);
        readLinked(name, entry);
        return ScanResult.ofLinked(name, entry, List.of());
    }

    /** What has been said of files that are not used. */
    public List<String> notices() {
        return notices.aboutFiles();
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
        fence.check(entry);
        if (!Files.isRegularFile(entry) && !Files.isDirectory(entry)) {
            throw new IOException("is no file or folder in the repository");
        }
        for (Path settings : ModelFolders.settingsOf(entry)) {
            fence.check(settings);
        }
        List<ModelSource> versions = folders.read(name, List.of(entry), fence);
        if (versions.isEmpty()) {
            throw new IOException("is a folder with no model.onnx and no VERSION/model.onnx");
        }
        for (ModelSource version : versions) {
            fence.check(version.file());
        }
        return versions;
    }

    /** At an entry that is not what its name suggests. */
    private void lookAtOther(Path entry, List<ScanResult> sightings, List<Path> declared) {
        if (!Files.isDirectory(entry)) {
            if (RepositoryLayout.fileName(entry).equals(TritonSetup.FILE)) {
                notices.about(entry, "is not read: this looks like one model's folder, so serve the folder above it");
            } else if (!SERVER_SETTINGS.contains(RepositoryLayout.fileName(entry))) {
                notices.ifSettings(entry);
            }
        } else if (!RepositoryLayout.isSetAside(entry)) {
            ScanResult sighting = ScanResult.of(RepositoryLayout.fileName(entry), List.of(entry), List.of());
            declared.addAll(sighting.declarations());
            if (!sighting.entries().isEmpty()) {
                sightings.add(sighting);
            }
        }
    }

    private Path entryAt(String link) {
        return root.resolve(Path.of(link).normalize());
    }

    private void checkMounted(boolean hasModels) throws IOException {
        Object folder = Files.readAttributes(root, BasicFileAttributes.class).fileKey();
        if (hasModels) {
            folderWithModels = folder;
        } else if (folderWithModels != null && !folderWithModels.equals(folder)) {
            throw new IOException(root + " has become another folder, with no models; is its volume mounted?");
        }
    }
}
