package dev.glasshive.core.repository.format;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Supplier;

/** What the formats share: numbered version folders, and a {@code model.yaml} that overrides any other settings. */
record ModelFolders(RepositorySource source, RepositoryWarnings warnings) {
    /** A version whose settings are {@code base}, overridden by the {@code model.yaml} in {@code home}. */
    VersionCandidate withYaml(Path home, String version, Path file, Supplier<ModelSettings> base) {
        RepositoryLayout.YAML_FILES.forEach(yaml -> source.fetch(home.resolve(yaml)));
        try {
            return new VersionCandidate(version, file, base.get().overriddenIn(source.root(), home), null, false);
        } catch (SettingsException e) {
            return VersionCandidate.refused(version, file, home, e);
        }
    }

    /** The same for several versions, which share their settings. */
    List<VersionCandidate> withYaml(Path home, Map<Long, List<Path>> files, Supplier<ModelSettings> base) {
        VersionCandidate shared = withYaml(home, "", home, base);
        List<VersionCandidate> candidates = new ArrayList<>(files.size());
        files.forEach((version, paths) -> paths.forEach(file -> candidates.add(new VersionCandidate(
                version.toString(), file, shared.settings(), shared.problem(), shared.hasBadSettings()))));
        return candidates;
    }

    /**
     * Finds the model's files by version, and warns of those that are passed over. One outside a version's folder is
     * version 1.
     *
     * @param fileNames the names that the model's file may have, in order of preference
     * @param settingsRead the settings files that the format reads
     */
    NavigableMap<Long, List<Path>> findVersions(Path folder, List<String> fileNames, List<String> settingsRead)
            throws IOException {
        NavigableMap<Long, List<Path>> files = new TreeMap<>();
        List<Path> entries = source.list(folder);
        String fileName = preferredName(entries, fileNames);
        for (Path entry : entries) {
            String name = RepositoryLayout.fileName(entry);
            OptionalLong version = RepositoryLayout.parseVersion(name);
            if (!source.isFolder(entry) || name.equalsIgnoreCase(fileName)) {
                if (!settingsRead.contains(name)) {
                    addIfModel(files, 1, entry, fileName);
                }
            } else if (version.isPresent()) {
                addVersion(files, version.getAsLong(), entry, fileNames);
            } else if (!name.startsWith("_")
                    && fileNames.stream().map(entry::resolve).anyMatch(source::exists)) {
                warnings.about(entry, "is not served: a version's folder is named by a number");
            }
        }
        return files;
    }

    void checkBoundary(ModelFormat.Entry entry, Path file) {
        PathBoundary boundary = entry.boundary();
        try {
            if (boundary != null) {
                boundary.check(file);
            }
        } catch (IOException e) {
            throw new ModelFileException(warnings.shown(file) + " " + e.getMessage(), e);
        }
    }

    private void addVersion(Map<Long, List<Path>> files, long version, Path folder, List<String> fileNames)
            throws IOException {
        List<Path> entries = source.list(folder);
        String fileName = preferredName(entries, fileNames);
        if (fileName.contains("/") && source.exists(folder.resolve(fileName))) {
            files.computeIfAbsent(version, unused -> new ArrayList<>()).add(folder.resolve(fileName));
        }
        for (Path file : entries) {
            addIfModel(files, version, file, fileName);
        }
        if (!files.containsKey(version)) {
            warnings.about(folder, "is not served: it has no " + fileName);
        }
    }

    private void addIfModel(Map<Long, List<Path>> files, long version, Path file, String fileName) {
        if (RepositoryLayout.fileName(file).equalsIgnoreCase(fileName)) {
            // Triton keeps a model with external data in a folder of the file's name.
            files.computeIfAbsent(version, unused -> new ArrayList<>())
                    .add(source.isFolder(file) ? file.resolve(ModelFileType.DEFAULT.fileName()) : file);
        } else if (RepositoryLayout.isModelFile(file)) {
            warnings.about(file, "is not served: inside this model's folder the file is named " + fileName);
        } else {
            warnings.ifSettings(file);
        }
    }

    /** The first of the names that an entry has, or else the first of all. */
    private static String preferredName(List<Path> entries, List<String> fileNames) {
        for (String name : fileNames) {
            for (Path entry : entries) {
                if (RepositoryLayout.fileName(entry).equalsIgnoreCase(name)) {
                    return name;
                }
            }
        }
        return fileNames.get(0);
    }
}
