package dev.glasshive.core.repository;

import dev.glasshive.common.Failures;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.repository.format.ContentCache;
import dev.glasshive.core.repository.format.FilePrecedence;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.core.repository.format.ModelFormat;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.format.RepositoryWarnings;
import dev.glasshive.core.repository.format.UnservedFinder;
import dev.glasshive.core.repository.format.VersionCandidate;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Has the formats read a model's entries, and orders the versions. Those are numbers, but MLServer allows any text. */
final class VersionReader {
    /** The label of a version that has none, if it stands beside others. As in MLServer, it is their default. */
    private static final String UNVERSIONED = "unversioned";

    private final RepositorySource source;
    private final RepositoryWarnings warnings;
    private final List<ModelFormat> formats;
    private final FilePrecedence precedence;
    private final UnservedFinder unserved;

    VersionReader(
            RepositorySource source,
            ContentCache contents,
            UnservedFinder unserved,
            RepositoryWarnings warnings,
            ModelDefaults defaults) {
        this.source = source;
        this.warnings = warnings;
        this.formats = ModelFormat.all(source, warnings, defaults);
        this.unserved = unserved;
        this.precedence = new FilePrecedence(contents, warnings);
    }

    /** Returns the versions in rising order, so the last is the default. */
    List<ModelSource> read(String name, List<Path> entries, @Nullable PathBoundary boundary) {
        List<ModelFormat.Entry> found = entries.stream()
                .map(path -> new ModelFormat.Entry(name, path, source.isFolder(path), boundary))
                .toList();
        List<VersionCandidate> candidates = precedence.choose(
                found.stream().flatMap(entry -> read(entry).stream()).toList());
        boolean isExplained = false;
        for (ModelFormat.Entry entry : found) {
            isExplained |= entry.isFolder() && boundary == null && unserved.inFolder(entry.path(), candidates);
        }
        if (candidates.isEmpty() && !isExplained) {
            warnings.about(
                    entries.get(0),
                    "is not served: it has no " + ModelFileType.FILE_NAMES + ", nor a VERSION folder with one");
        }
        List<ModelSource> versions = order(name, candidates, boundary);
        versions.forEach(
                version -> warnings.aboutSettings(name, version.settings().ignored()));
        return versions;
    }

    private List<VersionCandidate> read(ModelFormat.Entry entry) {
        try {
            for (ModelFormat format : formats) {
                Optional<List<VersionCandidate>> found = format.read(entry);
                if (found.isPresent()) {
                    return found.get();
                }
            }
            return List.of();
        } catch (IOException e) {
            return List.of(
                    VersionCandidate.unusable(entry.path(), "its folder cannot be read: " + Failures.describe(e)));
        } catch (SettingsException e) {
            return List.of(VersionCandidate.unusable(entry.path(), String.valueOf(e.getMessage())));
        }
    }

    /** Labels the candidates, and returns them as versions in rising order. */
    List<ModelSource> order(String name, List<VersionCandidate> candidates, @Nullable PathBoundary boundary) {
        boolean unversioned =
                candidates.stream().allMatch(each -> each.version().isEmpty());
        Function<VersionCandidate, String> labelOf =
                each -> each.version().isEmpty() ? unversioned ? "1" : UNVERSIONED : each.version();
        Map<String, List<VersionCandidate>> byVersion =
                new TreeMap<>(orderOf(candidates.stream().map(labelOf).toList()));
        candidates.forEach(each -> byVersion
                .computeIfAbsent(labelOf.apply(each), unused -> new ArrayList<>(1))
                .add(each));
        List<ModelSource> versions = new ArrayList<>(byVersion.size());
        byVersion.forEach((version, same) -> {
            List<String> shown =
                    same.stream().map(each -> warnings.shown(each.file())).toList();
            VersionCandidate first = same.get(0);
            versions.add(new ModelSource(
                    name,
                    RepositoryLayout.parseVersion(version).orElse(versions.size() + 1),
                    version,
                    first.file(),
                    shown.get(0),
                    first.runtime(),
                    first.settings(),
                    same.size() > 1 ? String.join(" and ", shown) + " are the same version; keep one" : first.problem(),
                    same.size() == 1 && first.hasBadSettings(),
                    boundary));
        });
        return versions;
    }

    static Comparator<String> orderOf(List<String> labels) {
        return labels.size() > 1
                        && labels.stream()
                                .allMatch(label ->
                                        RepositoryLayout.parseVersion(label).isPresent())
                ? Comparator.comparingLong(
                        label -> RepositoryLayout.parseVersion(label).orElseThrow())
                : Comparator.<String, Boolean>comparing(UNVERSIONED::equals).thenComparing(Comparator.naturalOrder());
    }
}
