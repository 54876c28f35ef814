package dev.glasshive.server.repository;

import dev.glasshive.server.settings.ModelSettings;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A folder of {@code NAME.onnx}, {@code NAME/model.onnx} and {@code NAME/VERSION/model.onnx}, in any mix. */
public final class Repository {
    private static final Logger LOG = LoggerFactory.getLogger(Repository.class);
    private static final String MODEL_FILE = "model" + Layout.ENDING;
    private static final String RESERVED_NAME = "__other__";
    private static final Pattern VERSION = Pattern.compile("[vV]?(\\d{1,18})");
    private static final Set<String> FOREIGN_SETTINGS = Set.of("config.pbtxt", "model-settings.json");

    private static final int MAX_NOTICES = 10_000;

    private final Path root;
    /** Each is logged once, however often the repository is read. */
    private final Set<String> noticed = ConcurrentHashMap.newKeySet();
    /** Its identity in the file system, when it last had any. */
    private volatile @Nullable Object folderWithModels;

    public Repository(Path root) {
        this.root = root;
    }

    /** The number in a version as a folder or a caller spells it. */
    public static OptionalLong parseVersion(String text) {
        Matcher version = VERSION.matcher(text);
        return version.matches() ? OptionalLong.of(Long.parseLong(version.group(1))) : OptionalLong.empty();
    }

    /**
     * Every name that may be a model's, in order.
     *
     * @param dataFiles gives those that a model is known to have
     * @throws IOException also if an empty folder has taken the repository's place, as when a volume is unmounted
     */
    public Collection<Sighting> look(Function<String, List<Path>> dataFiles) throws IOException {
        List<Sighting> sightings = new ArrayList<>();
        Map<String, List<Path>> byName = new LinkedHashMap<>();
        for (Path entry : Layout.list(root)) {
            byName.computeIfAbsent(Layout.withoutEnding(Layout.fileName(entry)), unused -> new ArrayList<>(1))
                    .add(entry);
        }
        byName.forEach((name, candidates) -> {
            Sighting sighting = Sighting.of(name, candidates, dataFiles.apply(name));
            if (!sighting.entries().isEmpty()) {
                sightings.add(sighting);
            }
            for (Path other : candidates) {
                if (!sighting.entries().contains(other)) {
                    lookAtOther(other, sightings);
                }
            }
        });
        checkMounted(!sightings.isEmpty());
        return sightings;
    }

    /** A look for one name. */
    public Sighting find(String name) throws IOException {
        List<Path> all = Layout.list(root);
        List<Path> candidates = all.stream()
                .filter(entry -> Layout.fileName(entry).equals(name)
                        || Layout.withoutEnding(Layout.fileName(entry)).equals(name))
                .toList();
        Sighting sighting = Sighting.of(name, candidates, List.of());
        if (sighting.fault().isPresent()) {
            throw new IOException(sighting.fault().get());
        }
        checkMounted(!all.isEmpty());
        return sighting;
    }

    /** Without listing the top folder, which may be large. */
    public boolean isStillAs(Sighting seen, List<Path> dataFiles) throws IOException {
        List<Path> entries = seen.entries();
        if (entries.isEmpty()) {
            checkMounted(false);
            entries = List.of(root.resolve(seen.name()), root.resolve(seen.name() + Layout.ENDING));
        }
        return Sighting.of(seen.name(), entries, dataFiles).fingerprint() == seen.fingerprint();
    }

    /** A model's versions, in rising order; none if it is no model. */
    public List<ModelSource> read(Sighting sighting) {
        if (sighting.name().equals(RESERVED_NAME)) {
            sighting.entries().forEach(entry -> notice(entry, "is not served: the metrics reserve that name"));
            return List.of();
        }
        return sighting.entries().isEmpty() ? List.of() : readModel(sighting.name(), sighting.entries());
    }

    /** At an entry that is not what its name suggests. */
    private void lookAtOther(Path entry, List<Sighting> sightings) {
        if (!Files.isDirectory(entry)) {
            noticeStraySettings(entry, "glasshive");
        } else if (!Layout.isSetAside(entry)) {
            sightings.add(Sighting.of(Layout.fileName(entry), List.of(entry), List.of()));
        }
    }

    private void checkMounted(boolean hasModels) throws IOException {
        Object folder = Files.readAttributes(root, BasicFileAttributes.class).fileKey();
        if (hasModels) {
            folderWithModels = folder;
        } else if (folderWithModels != null && !folderWithModels.equals(folder)) {
            throw new IOException(root + " has become another folder, with no models; is its volume mounted?");
        }
    }

    private List<ModelSource> readModel(String name, List<Path> entries) {
        Map<Long, List<Path>> files = new TreeMap<>();
        ModelSettings settings = ModelSettings.DEFAULTS;
        String problem = null;
        for (Path entry : entries) {
            if (!Files.isDirectory(entry)) {
                add(files, 1, entry);
                continue;
            }
            try {
                findVersions(entry, files);
                settings = ModelSettings.read(root, entry, text -> warnOnce("model " + Text.quote(name) + ": " + text));
            } catch (SettingsException e) {
                problem = e.getMessage();
                settings = ModelSettings.salvage(entry);
            } catch (IOException e) {
                problem = "its folder cannot be read: " + e;
                files.putIfAbsent(1L, List.of(entry));
            }
        }
        if (files.isEmpty()) {
            notice(entries.get(0), "is not served: it has no " + MODEL_FILE + " and no VERSION/" + MODEL_FILE);
        }
        List<ModelSource> versions = new ArrayList<>();
        for (Map.Entry<Long, List<Path>> version : files.entrySet()) {
            List<String> shown = version.getValue().stream().map(this::shown).toList();
            String cause = shown.size() > 1 ? String.join(" and ", shown) + " are the same version; keep one" : problem;
            versions.add(
                    new ModelSource(name, version.getKey(), version.getValue().get(0), shown.get(0), settings, cause));
        }
        return versions;
    }

    private void findVersions(Path folder, Map<Long, List<Path>> files) throws IOException {
        for (Path entry : Layout.list(folder)) {
            if (!Files.isDirectory(entry)) {
                addIfModel(files, 1, entry, "model");
                continue;
            }
            OptionalLong version = parseVersion(Layout.fileName(entry));
            if (version.isPresent()) {
                for (Path file : Layout.list(entry)) {
                    addIfModel(files, version.getAsLong(), file, "");
                }
            } else if (!Layout.fileName(entry).startsWith("_") && Files.exists(entry.resolve(MODEL_FILE))) {
                notice(entry, "is not served: a version's folder is named by a number");
            }
        }
    }

    private void addIfModel(Map<Long, List<Path>> files, long version, Path file, String settingsStem) {
        if (Layout.fileName(file).equalsIgnoreCase(MODEL_FILE)) {
            add(files, version, file);
        } else if (Layout.isOnnx(Layout.fileName(file))) {
            notice(file, "is not served: inside a model's folder the file is named " + MODEL_FILE);
        } else {
            noticeStraySettings(file, settingsStem);
        }
    }

    /** Tells of a file that looks like settings and is not the one that is read in its folder. */
    private void noticeStraySettings(Path file, String stemThatIsRead) {
        String name = Layout.fileName(file);
        boolean yaml = name.toLowerCase(Locale.ROOT).matches(".*\\.ya?ml");
        boolean read = name.equals(stemThatIsRead + ".yaml") || name.equals(stemThatIsRead + ".yml");
        if (FOREIGN_SETTINGS.contains(name) || (yaml && !read)) {
            notice(file, "is not read: settings are in glasshive.yaml and NAME/model.yaml");
        }
    }

    private void notice(Path path, String text) {
        warnOnce(shown(path) + " " + text);
    }

    private void warnOnce(String text) {
        if (noticed.size() >= MAX_NOTICES) {
            noticed.clear();
        }
        if (noticed.add(text)) {
            LOG.warn("{}", text);
        }
    }

    private String shown(Path path) {
        return root.relativize(path).toString();
    }

    private static void add(Map<Long, List<Path>> files, long version, Path file) {
        files.computeIfAbsent(version, unused -> new ArrayList<>()).add(file);
    }
}
