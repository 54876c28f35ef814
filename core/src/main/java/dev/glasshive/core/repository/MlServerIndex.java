package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileStamp;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.repository.format.MlServerModel;
import dev.glasshive.core.repository.format.ModelFileException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds out whose each {@code model-settings.json} is, since that need not be the folder's name. Thread-safe. */
final class MlServerIndex {
    private final Path root;
    private final RepositoryWarnings notices;

    /** Those of the last look. */
    private volatile Map<Path, Known> known = Map.of();

    /** {@code target} is the ONNX file. */
    private record Known(FileStamp stamp, String name, Optional<Path> target) {}

    MlServerIndex(Path root, RepositoryWarnings notices) {
        this.root = root;
        this.notices = notices;
    }

    /** Gives each declared model a sighting, together with whatever else has its name. */
    void addTo(List<ScanResult> sightings, List<Path> files, Function<String, List<Path>> dataFiles) {
        Map<Path, Known> now = new LinkedHashMap<>();
        for (Path file : files) {
            Known before = known.get(file);
            FileStamp stamp = FileStamp.of(List.of(file));
            boolean holds = before != null && before.stamp.equals(stamp) && before.target.isPresent();
            now.put(file, holds ? requireNonNull(before) : read(file, stamp, before));
        }
        if (!now.equals(known)) {
            reportUnclaimed(now);
        }
        known = now;
        Map<String, List<Path>> entries = new LinkedHashMap<>();
        now.forEach((file, what) ->
                entries.computeIfAbsent(what.name, unused -> new ArrayList<>()).add(file));
        Optional<Path> taken =
                Optional.ofNullable(now.get(root.resolve(MlServerModel.FILE))).flatMap(Known::target);
        sightings.removeIf(found -> {
            // The top folder's own model is not served a second time, under its file's name.
            if (taken.filter(file ->
                            found.entries().stream().map(Path::normalize).anyMatch(file::startsWith))
                    .isPresent()) {
                return true;
            }
            List<Path> namesakes = entries.get(found.name());
            if (namesakes != null) {
                namesakes.addAll(found.entries());
            }
            return namesakes != null;
        });
        entries.forEach((name, all) -> sightings.add(ScanResult.of(name, all, dataFiles.apply(name))));
    }

    /** Whether the last look has found any. */
    boolean exist() {
        return !known.isEmpty();
    }

    /** A folder with a declaration in it is no model by its own name, so its other ONNX files would vanish unseen. */
    private void reportUnclaimed(Map<Path, Known> declared) {
        Set<Path> claimed = new HashSet<>();
        Set<Path> tops = new HashSet<>();
        declared.forEach((file, what) -> {
            claimed.add(what.target.orElse(requireNonNull(file.getParent())).normalize());
            tops.add(root.resolve(root.relativize(file).getName(0)));
        });
        tops.forEach(top -> reportUnclaimed(top, claimed, ScanResult.DEPTH));
    }

    private void reportUnclaimed(Path path, Set<Path> claimed, int depth) {
        if (claimed.contains(path.normalize())) {
            return;
        }
        if (!Files.isDirectory(path)) {
            if (RepositoryLayout.isOnnx(RepositoryLayout.fileName(path))) {
                notices.about(
                        path, "is not served: in a folder with a " + MlServerModel.FILE + ", each model needs one");
            }
        } else if (depth > 0 && !RepositoryLayout.isSetAside(path)) {
            try {
                RepositoryLayout.list(path).forEach(inner -> reportUnclaimed(inner, claimed, depth - 1));
            } catch (IOException e) {
                notices.about(path, "cannot be listed: " + Failures.describe(e));
            }
        }
    }

    /** A file with a mistake keeps the name that it had, or a typo would delete its model. */
    private Known read(Path file, FileStamp stamp, @Nullable Known before) {
        Path folder = requireNonNull(file.toAbsolutePath().normalize().getParent());
        Path parent = requireNonNull(file.getParent());
        boolean isVersion =
                Repository.parseVersion(RepositoryLayout.fileName(folder)).isPresent()
                        && !parent.equals(root)
                        && !root.equals(parent.getParent());
        String name = before == null
                ? RepositoryLayout.fileName(isVersion ? requireNonNull(folder.getParent()) : folder)
                : before.name;
        try {
            MlServerModel model = new MlServerModel(file, "");
            name = model.name().orElse(RepositoryLayout.fileName(folder));
            return new Known(stamp, name, Optional.of(model.modelFile()));
        } catch (SettingsException | ModelFileException e) {
            return new Known(stamp, name, Optional.empty());
        }
    }
}
