package dev.glasshive.core.repository.format;

import dev.glasshive.common.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells of what is in the repository and is not used, once, however often it is read. Thread-safe. */
public final class RepositoryWarnings {
    private static final Logger LOG = LoggerFactory.getLogger("dev.glasshive.core.repository.Repository");
    private static final int MAX_REMEMBERED = 10_000;

    private final Path root;
    private final Set<String> aboutFiles = ConcurrentHashMap.newKeySet();
    private final Set<String> aboutSettings = ConcurrentHashMap.newKeySet();

    public RepositoryWarnings(Path root) {
        this.root = root;
    }

    /** As messages name it. */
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

    /** Tells of a file that is not read, if it looks like settings. */
    public void ifSettings(Path file) {
        String name = RepositoryLayout.fileName(file).toLowerCase(Locale.ROOT);
        if (name.matches("(?s).*\\.(ya?ml|pbtxt)(\\.txt)?|(model[-_])?settings\\.json(\\.txt)?")) {
            about(
                    file,
                    "is not read: settings are in glasshive.yaml, settings.json, NAME/model.yaml, and either"
                            + " NAME/config.pbtxt or model-settings.json");
        }
    }

    /** Those about files, in order. */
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
