package dev.glasshive.core.repository.format;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** What the formats share: numbered version folders, and a {@code model.yaml} that overrides any other settings. */
record ModelFolders(RepositorySource source, RepositoryWarnings warnings, ModelDefaults defaults) {
    /** Gives versions the settings that {@code base} makes of the defaults, overridden by the {@code model.yaml} in {@code home}. */
    List<VersionCandidate> withYaml(Path home, List<VersionCandidate> versions, UnaryOperator<ModelSettings> base) {

        // The versions share their settings, except that the default type depends on the runtime.
        Map<String, VersionCandidate> byRuntime = new HashMap<>();
        List<VersionCandidate> candidates = new ArrayList<>(versions.size());
        for (VersionCandidate version : versions) {
            VersionCandidate shared = byRuntime.computeIfAbsent(version.runtime(), runtime -> {
                try {
                    RepositoryLayout.YAML_FILES.forEach(yaml -> source.fetch(home.resolve(yaml)));
                    ModelSettings settings =
                            base.apply(defaults.forRuntime(runtime)).overriddenIn(source.root(), home);
                    if (settings.pipeline().isPresent() != runtime.equals(PipelineGraph.RUNTIME)) {
                        throw new SettingsException(warnings.shown(home)
                                + (settings.pipeline().isPresent()
                                        ? " has both a model's file and steps in its model.yaml; a pipeline has no file"
                                        : " has neither a model's file nor steps"));
                    }
                    return version.with(settings, null, false);
                } catch (SettingsException e) {
                    return version.refused(home, e, defaults);
                }
            });
            candidates.add(version.with(shared.settings(), shared.problem(), shared.hasBadSettings()));
        }
        return candidates;
    }

    /**
     * Finds the model's files by version, and warns of settings that are not read. One outside a version's folder is
     * version 1.
     *
     * @param fileNames the names that the model's file may have
     * @param settingsRead the settings files that the format reads
     */
    NavigableMap<Long, List<Path>> findVersions(Path folder, List<String> fileNames, List<String> settingsRead)
            throws IOException {
        NavigableMap<Long, List<Path>> files = new TreeMap<>();
        List<Path> entries = source.list(folder);
        boolean isCode = entries.stream().anyMatch(RepositoryLayout::standsForFolder);
        for (Path entry : entries) {
            String name = RepositoryLayout.fileName(entry);
            OptionalLong version = RepositoryLayout.parseVersion(name);
            if (!source.isFolder(entry) || isOneOf(entry, fileNames)) {
                if (!settingsRead.contains(name)) {
                    addIfModel(files, 1, entry, fileNames, isCode);
                }
            } else if (version.isPresent()) {
                addVersion(files, version.getAsLong(), entry, fileNames);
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
        for (String fileName : fileNames) {
            if (fileName.contains("/") && source.exists(folder.resolve(fileName))) {
                files.computeIfAbsent(version, unused -> new ArrayList<>()).add(folder.resolve(fileName));
            }
        }
        List<Path> entries = source.list(folder);
        boolean isCode = entries.stream().anyMatch(RepositoryLayout::standsForFolder);
        for (Path file : entries) {
            addIfModel(files, version, file, fileNames, isCode);
        }
        if (!files.containsKey(version)) {
            warnings.about(
                    folder,
                    "is not served: it has no "
                            + (fileNames.size() == 1 ? fileNames.get(0) : ModelFileType.FILE_NAMES));
        }
    }

    /** {@code isCode} says that the folder is a Python model's, which has YAML files of its own, such as conda.yaml. */
    private void addIfModel(
            Map<Long, List<Path>> files, long version, Path file, List<String> fileNames, boolean isCode) {
        if (isOneOf(file, fileNames)) {
            // Triton keeps an ONNX model with external data in a folder of the file's name.
            boolean isFolder = source.isFolder(file);
            if (!isFolder || fileNames.size() == 1 || RepositoryLayout.isOnnxFile(file)) {
                files.computeIfAbsent(version, unused -> new ArrayList<>())
                        .add(isFolder ? file.resolve(ModelFileType.ONNX.fileName()) : file);
            }
        } else if (!isCode || isOneOf(file, RepositoryLayout.SETTINGS_FILES)) {
            warnings.ifSettings(file);
        }
    }

    private static boolean isOneOf(Path file, List<String> fileNames) {
        return fileNames.stream().anyMatch(RepositoryLayout.fileName(file)::equalsIgnoreCase);
    }
}
