package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileFacts;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds out which model each {@code model-settings.json} declares, since that need not be the folder's name. Thread-safe. */
public final class MlServerIndex {
    private final RepositorySource source;
    private final Path root;
    private final UnservedFinder unserved;

    /** The declarations that the last scan found. */
    private volatile Map<Path, Known> known = Map.of();

    /** The files that they point to, which may lie in any folder. */
    private volatile Set<Path> targets = Set.of();

    /** {@code target} is the model's file; empty if the declaration is broken. */
    private record Known(long stamp, String name, Optional<MlServerTarget> target) {}

    /**
     * What the declarations of one scan say.
     *
     * @param filesByModel the caller may change it
     * @param topLevelFile the model's file that a declaration in the top folder points to
     */
    public record Declared(Map<String, List<Path>> filesByModel, Optional<Path> topLevelFile) {}

    public MlServerIndex(RepositorySource source, UnservedFinder unserved) {
        this.source = source;
        this.root = source.root();
        this.unserved = unserved;
    }

    /** Takes all the declarations that a scan has found, and reads those that are new, changed or broken. */
    public Declared update(List<Path> files) {
        Map<Path, Known> now = new LinkedHashMap<>();
        for (Path file : files) {
            Known before = known.get(file);
            long stamp = stampOf(file);
            boolean holds = before != null && before.stamp == stamp && before.target.isPresent();
            now.put(file, holds ? requireNonNull(before) : read(file, stamp, before));
        }
        if (!now.equals(known)) {
            targets = now.values().stream()
                    .flatMap(what -> what.target.stream())
                    .map(MlServerTarget::claimed)
                    .collect(Collectors.toUnmodifiableSet());
            reportUnclaimed(now);
        }
        known = now;
        Map<String, List<Path>> byModel = new LinkedHashMap<>();
        now.forEach((file, what) ->
                byModel.computeIfAbsent(what.name, unused -> new ArrayList<>()).add(file));
        return new Declared(
                byModel,
                Optional.ofNullable(now.get(root.resolve(MlServerModel.FILE)))
                        .flatMap(Known::target)
                        .map(MlServerTarget::claimed));
    }

    /** Whether a declaration of the last scan points to this file. */
    public boolean pointsTo(Path file) {
        return targets.contains(file.normalize());
    }

    /** Whether the last scan found no declaration. */
    public boolean isEmpty() {
        return known.isEmpty();
    }

    /**
     * Warns of model files that no declaration points to. A folder with a declaration is not itself a model, so they
     * would be ignored silently.
     */
    private void reportUnclaimed(Map<Path, Known> declared) {
        Map<Path, List<VersionCandidate>> byFolder = new HashMap<>();
        Set<Path> tops = new HashSet<>();
        declared.forEach((file, what) -> {
            MlServerTarget target = what.target.orElse(new MlServerTarget(file, Runtimes.ONNX));
            VersionCandidate version = VersionCandidate.declared("", target.file(), target.runtime());
            // The model's file may lie outside the declaration's folder.
            for (Path own : List.of(file, target.file())) {
                byFolder.computeIfAbsent(own.resolveSibling("").normalize(), unused -> new ArrayList<>(1))
                        .add(version);
            }
            tops.add(root.resolve(root.relativize(file).getName(0)));
        });
        tops.stream().filter(source::isFolder).forEach(top -> unserved.amongDeclarations(top, byFolder));
    }

    /** A file with a mistake keeps the name that it had, or else a typo would delete its model. */
    private Known read(Path file, long stamp, @Nullable Known before) {
        Path folder = requireNonNull(file.toAbsolutePath().normalize().getParent());
        Path parent = requireNonNull(file.getParent());
        boolean isVersion = RepositoryLayout.versionOf(folder).isPresent()
                && !parent.equals(root)
                && !root.equals(parent.getParent());
        String name = before == null
                ? RepositoryLayout.fileName(isVersion ? requireNonNull(folder.getParent()) : folder)
                : before.name;
        try {
            MlServerModel model = new MlServerModel(source, file, "");
            name = model.name().orElse(RepositoryLayout.fileName(folder));
            return new Known(stamp, name, Optional.of(model.target()));
        } catch (SettingsException | ModelFileException e) {
            return new Known(stamp, name, Optional.empty());
        }
    }

    private long stampOf(Path file) {
        try {
            FileFacts facts = source.stamp(file);
            return facts == null ? 0 : facts.digest();
        } catch (IOException e) {
            return 0;
        }
    }
}
