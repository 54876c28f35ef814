package dev.glasshive.core.repository.format;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.SettingsException;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Triton's layout: a folder with a {@code config.pbtxt}, and a numbered folder for each version. */
record TritonFormat(ModelFolders folders) implements ModelFormat {
    @Override
    public Optional<List<VersionCandidate>> read(Entry entry) throws IOException {
        Path folder = entry.path();
        if (!entry.isFolder() || !RepositoryLayout.hasTritonFile(folders.source(), folder)) {
            return Optional.empty();
        }
        Path config = folder.resolve(TritonSetup.FILE);
        try {
            folders.source().fetch(config);
            return Optional.of(readVersions(entry, folders.warnings().shown(config)));
        } catch (SettingsException | ModelFileException e) {
            long highest = versionFolders(folder).stream()
                    .flatMapToLong(inner -> RepositoryLayout.versionOf(inner).stream())
                    .max()
                    .orElse(1);
            return Optional.of(List.of(VersionCandidate.declared(Long.toString(highest), config, Runtimes.ONNX)
                    .refused(folder, e, folders.defaults())));
        }
    }

    private List<VersionCandidate> readVersions(Entry entry, String shown) throws IOException {
        TritonFile config = new TritonFile(entry.path(), shown);
        List<Path> named =
                config.namedFiles().stream().map(folders.source()::fetch).toList();
        named.forEach(file -> folders.checkBoundary(entry, file));
        String fileName = config.modelFileName();
        NavigableMap<Long, List<Path>> files = config.isEnsemble()
                ? ensembleVersions(entry.path())
                : folders.findVersions(entry.path(), List.of(fileName), RepositoryLayout.SETTINGS_FILES);
        dropParked(entry.path(), files);
        Set<Long> present = Set.copyOf(files.keySet());
        Set<Long> chosen = Set.copyOf(config.chooseVersions(files.navigableKeySet()));
        if (chosen.isEmpty()) {
            throw new ModelFileException(
                    present.isEmpty()
                            ? "there is no VERSION/" + fileName + " beside " + shown
                                    + "; save the model as that, or name its file in default_model_filename"
                            : shown + ": version_policy takes none of the versions " + new TreeSet<>(present));
        }
        String stamp = FileStamp.of(named).facts();
        List<VersionCandidate> versions = new ArrayList<>();
        files.forEach((version, paths) -> paths.forEach(
                file -> versions.add(VersionCandidate.declared(version.toString(), file, config.runtime()))));
        // A rollout needs the version before the latest.
        return folders
                .withYaml(entry.path(), versions, usual -> config.settings(entry.model(), present, stamp, usual))
                .stream()
                .filter(version -> chosen.contains(Long.valueOf(version.version()))
                        || (version.settings().rollout().isPresent() && !config.namesVersions()))
                .toList();
    }

    /** Triton passes over a folder such as 02 or v3, so people park a version there. It is served only if there is no other. */
    private void dropParked(Path folder, Map<Long, List<Path>> files) {
        Predicate<Path> parked = file -> isParked(folder.relativize(file).getName(0));
        List<Path> all = files.values().stream().flatMap(List::stream).toList();
        if (!all.stream().allMatch(parked)) {
            all.stream()
                    .filter(parked)
                    .forEach(file -> folders.warnings()
                            .about(
                                    file,
                                    "is not served: as in Triton, a version's folder beside " + TritonSetup.FILE
                                            + " is a number without a v or a 0 in front"));
            files.replaceAll(
                    (version, paths) -> paths.stream().filter(parked.negate()).toList());
            files.values().removeIf(List::isEmpty);
        }
    }

    private List<Path> versionFolders(Path folder) throws IOException {
        List<Path> all = folders.source().list(folder).stream()
                .filter(inner -> RepositoryLayout.versionOf(inner).isPresent()
                        && folders.source().isFolder(inner))
                .toList();
        List<Path> plain = all.stream().filter(inner -> !isParked(inner)).toList();
        return plain.isEmpty() ? all : plain;
    }

    private static boolean isParked(Path inner) {
        return RepositoryLayout.versionOf(inner).stream()
                .anyMatch(number -> !Long.toString(number).equals(RepositoryLayout.fileName(inner)));
    }

    /** An ensemble's version folders are empty, so Git and buckets lose them. Without any it is version 1. */
    private NavigableMap<Long, List<Path>> ensembleVersions(Path folder) throws IOException {
        List<Path> config = List.of(folder.resolve(TritonSetup.FILE));
        NavigableMap<Long, List<Path>> versions = new TreeMap<>();
        versionFolders(folder)
                .forEach(inner -> RepositoryLayout.versionOf(inner).ifPresent(number -> versions.put(number, config)));
        return versions.isEmpty() ? new TreeMap<>(Map.of(1L, config)) : versions;
    }
}
