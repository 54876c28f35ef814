package dev.glasshive.server.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.server.settings.ModelSettings;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds one model's versions and settings, and tells of the files beside them that are not used. */
final class ModelFolders {
    private static final Logger LOG = LoggerFactory.getLogger(Repository.class);
    private static final String MODEL_FILE = "model" + Layout.ENDING;
    private static final Set<String> FOREIGN_SETTINGS = Set.of("config.pbtxt", "model-settings.json");

    private static final int MAX_NOTICES = 10_000;

    private final Path root;
    /** Each is logged once, however often the repository is read. */
    private final Set<String> noticed = ConcurrentHashMap.newKeySet();

    ModelFolders(Path root) {
        this.root = root;
    }

    /** Its versions, in rising order. */
    List<ModelSource> read(String name, List<Path> entries, @Nullable Fence fence) {
        Map<Long, List<Path>> files = new TreeMap<>();
        ModelSettings settings = ModelSettings.DEFAULTS;
        String problem = null;
        for (Path entry : entries) {
            boolean folder = Files.isDirectory(entry);
            Path home = folder ? entry : fence == null ? null : homeOf(entry);
            try {
                if (folder) {
                    findVersions(entry, files);
                } else {
                    add(files, 1, entry);
                }
                if (home != null) {
                    settings =
                            ModelSettings.read(root, home, text -> warnOnce("model " + Text.quote(name) + ": " + text));
                }
            } catch (SettingsException e) {
                problem = e.getMessage();
                settings = ModelSettings.salvage(requireNonNull(home));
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
            versions.add(new ModelSource(
                    name, version.getKey(), version.getValue().get(0), shown.get(0), settings, cause, fence));
        }
        return versions;
    }

    /** The settings files that go with a file or a folder that a caller has named. */
    static List<Path> settingsOf(Path entry) {
        Path home = Files.isDirectory(entry) ? entry : homeOf(entry);
        return home == null ? List.of() : List.of(home.resolve("model.yaml"), home.resolve("model.yml"));
    }

    private static @Nullable Path homeOf(Path file) {
        return Layout.fileName(file).equalsIgnoreCase(MODEL_FILE) ? file.getParent() : null;
    }

    private void findVersions(Path folder, Map<Long, List<Path>> files) throws IOException {
        for (Path entry : Layout.list(folder)) {
            if (!Files.isDirectory(entry)) {
                addIfModel(files, 1, entry, "model");
                continue;
            }
            OptionalLong version = Repository.parseVersion(Layout.fileName(entry));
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
    void noticeStraySettings(Path file, String stemThatIsRead) {
        String name = Layout.fileName(file);
        boolean yaml = name.toLowerCase(Locale.ROOT).matches(".*\\.ya?ml");
        boolean read = name.equals(stemThatIsRead + ".yaml") || name.equals(stemThatIsRead + ".yml");
        if (FOREIGN_SETTINGS.contains(name) || (yaml && !read)) {
            notice(file, "is not read: settings are in glasshive.yaml and NAME/model.yaml");
        }
    }

    void notice(Path path, String text) {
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
