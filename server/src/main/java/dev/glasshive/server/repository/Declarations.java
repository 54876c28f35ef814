package dev.glasshive.server.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.server.foreign.MlServerModel;
import dev.glasshive.server.settings.SettingsException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds out whose each {@code model-settings.json} is, since that need not be the folder's name. Thread-safe. */
final class Declarations {
    private final Path root;

    /** Those of the last look. */
    private volatile Map<Path, Known> known = Map.of();

    /** {@code target} is the ONNX file. */
    private record Known(FileStamp stamp, String name, Optional<Path> target) {}

    Declarations(Path root) {
        this.root = root;
    }

    /** Gives each declared model a sighting, together with whatever else has its name. */
    void addTo(List<Sighting> sightings, List<Path> files, Function<String, List<Path>> dataFiles) {
        Map<Path, Known> now = new LinkedHashMap<>();
        for (Path file : files) {
            Known before = known.get(file);
            FileStamp stamp = FileStamp.of(List.of(file));
            boolean holds = before != null && before.stamp.equals(stamp) && before.target.isPresent();
            now.put(file, holds ? requireNonNull(before) : read(file, stamp, before));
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
        entries.forEach((name, all) -> sightings.add(Sighting.of(name, all, dataFiles.apply(name))));
    }

    /** Whether the last look has found any. */
    boolean exist() {
        return !known.isEmpty();
    }

    /** A file with a mistake keeps the name that it had, or a typo would delete its model. */
    private Known read(Path file, FileStamp stamp, @Nullable Known before) {
        Path folder = requireNonNull(file.toAbsolutePath().normalize().getParent());
        Path parent = requireNonNull(file.getParent());
        boolean isVersion = Repository.parseVersion(Layout.fileName(folder)).isPresent()
                && !parent.equals(root)
                && !root.equals(parent.getParent());
        String name =
                before == null ? Layout.fileName(isVersion ? requireNonNull(folder.getParent()) : folder) : before.name;
        try {
            MlServerModel model = new MlServerModel(file, "");
            name = model.name().orElse(Layout.fileName(folder));
            return new Known(stamp, name, Optional.of(model.modelFile()));
        } catch (SettingsException e) {
            return new Known(stamp, name, Optional.empty());
        }
    }
}
