package dev.glasshive.core.model.placement;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileStamp;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Learns which files a model's own code writes while it loads, since each load would otherwise cause the next. Such a
 * file has changed during two loads in a row, and not between them, as one would that is still being copied. Thread-safe.
 */
final class LoadOutputs {
    /** The files that changed during the last load, as they were at its end. */
    @GuardedBy("this")
    private Map<Path, FileStamp> lastChanged = Map.of();

    @GuardedBy("this")
    private Set<Path> known = Set.of();

    synchronized Set<Path> files() {
        return known;
    }

    /** Stamps the files, and those that are known as outputs. This blocks. */
    Map<Path, FileStamp> before(List<Path> parts) {
        Map<Path, FileStamp> stamps = new HashMap<>();
        parts.forEach(file -> stamps.put(file, FileStamp.of(List.of(file))));
        files().forEach(file -> stamps.put(file, FileStamp.of(List.of(file))));
        return stamps;
    }

    /** Call this when a load has ended. Returns the outputs that were not known. This blocks. */
    Set<Path> after(Map<Path, FileStamp> before) {
        Map<Path, FileStamp> changed = new HashMap<>();
        before.forEach((file, stamp) -> {
            FileStamp now = FileStamp.of(List.of(file));
            if (!now.equals(stamp)) {
                changed.put(file, now);
            }
        });
        synchronized (this) {
            Set<Path> outputs = new TreeSet<>();
            before.forEach((file, stamp) -> {
                if (changed.containsKey(file) && (known.contains(file) || stamp.equals(lastChanged.get(file)))) {
                    outputs.add(file);
                }
            });
            Set<Path> former = known;
            known = Set.copyOf(outputs);
            lastChanged = changed;
            outputs.removeAll(former);
            return outputs;
        }
    }
}
