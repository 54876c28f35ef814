package dev.glasshive.core.repository.format;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Warns of files and settings that are not used. Each warning is logged once, however many scans find it. Thread-safe.
 */
public final class RepositoryWarnings {
    private static final Logger LOG = LoggerFactory.getLogger("dev.glasshive.core.repository.Repository");
    private static final int MAX_REMEMBERED = 10_000;
    private static final int MAX_UNSERVED_LOGGED = 100;

    private final Path root;
    private final Set<String> aboutFiles = ConcurrentHashMap.newKeySet();
    private final Set<String> aboutSettings = ConcurrentHashMap.newKeySet();

    @GuardedBy("this")
    private final Set<UnservedFile> unserved = new HashSet<>();

    public RepositoryWarnings(Path root) {
        this.root = root;
    }

    /** The path as messages give it: relative to the repository. */
    public String shown(Path path) {
        return (path.startsWith(root) ? root.relativize(path) : path).toString();
    }

    public void about(Path path, String text) {
        warnOnce(aboutFiles, shown(path) + " " + text);
    }

    public void aboutSettings(String model, List<String> ignored) {
        if (!ignored.isEmpty()) {
            warnOnce(aboutSettings, "model " + Text.quote(model) + ": " + String.join("; ", ignored));
        }
    }

    /** Warns of a file that is not read, if its name looks like that of a settings file. */
    public void ifSettings(Path file) {
        String name = RepositoryLayout.fileName(file).toLowerCase(Locale.ROOT);
        if (name.matches("(?s).*\\.(ya?ml|pbtxt)(\\.txt)?|(model[-_])?settings\\.json(\\.txt)?")) {
            about(
                    file,
                    "is not read: settings are in glasshive.yaml, settings.json, NAME/model.yaml, and either"
                            + " NAME/config.pbtxt or model-settings.json");
        }
    }

    /** Notes a model's file that is not served. A folder of 100,000 pickles fills neither the log nor the memory. */
    synchronized void unserved(UnservedFile file) {
        if (unserved.size() == MAX_REMEMBERED && !unserved.contains(file)) {
            warnOnce(
                    aboutFiles, "more than " + MAX_REMEMBERED + " model files are not served; the rest are not listed");
        } else if (unserved.add(file) && unserved.size() <= MAX_UNSERVED_LOGGED + 1) {
            LOG.warn(
                    "{}",
                    unserved.size() <= MAX_UNSERVED_LOGGED
                            ? file.problem()
                            : "further model files are not served; glasshive check lists them");
        }
    }

    /** The model files found so far that are not served, sorted by their paths. */
    public synchronized List<UnservedFile> unserved() {
        return unserved.stream()
                .sorted(Comparator.comparing(UnservedFile::problem))
                .toList();
    }

    /** The warnings about files so far, sorted. */
    public List<String> aboutFiles() {
        return aboutFiles.stream().sorted().toList();
    }

    private static void warnOnce(Set<String> logged, String text) {
        if (logged.size() >= MAX_REMEMBERED) {
            logged.clear();
        }
        if (logged.add(text)) {
            LOG.warn("{}", text);
        }
    }
}
