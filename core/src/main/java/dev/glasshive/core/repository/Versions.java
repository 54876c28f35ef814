package dev.glasshive.core.repository;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Puts a model's versions in order. They are numbers, except that MLServer allows any text. */
final class Versions {
    /** What a version without a name is called, if it stands beside others. As in MLServer, it is their default. */
    private static final String UNVERSIONED = "unversioned";

    private Versions() {}

    /** The last is the default. */
    static List<ModelSource> order(
            String name, List<VersionCandidate> candidates, RepositoryWarnings notices, @Nullable PathBoundary fence) {
        boolean unversioned =
                candidates.stream().allMatch(each -> each.version().isEmpty());
        boolean numbered = unversioned
                || candidates.stream()
                        .allMatch(
                                each -> Repository.parseVersion(each.version()).isPresent());
        Comparator<String> order = numbered
                ? Comparator.comparingLong(Versions::numberOf)
                : Comparator.comparing(String::isEmpty).thenComparing(Comparator.naturalOrder());
        Map<String, List<VersionCandidate>> byVersion = new TreeMap<>(order);
        candidates.forEach(each -> byVersion
                .computeIfAbsent(each.version(), unused -> new ArrayList<>(1))
                .add(each));
        List<ModelSource> versions = new ArrayList<>(byVersion.size());
        byVersion.forEach((version, same) -> {
            List<String> shown =
                    same.stream().map(each -> notices.shown(each.file())).toList();
            VersionCandidate first = same.get(0);
            versions.add(new ModelSource(
                    name,
                    numbered ? numberOf(version) : versions.size() + 1,
                    version.isEmpty() ? unversioned ? "1" : UNVERSIONED : version,
                    first.file(),
                    shown.get(0),
                    first.settings(),
                    same.size() > 1 ? String.join(" and ", shown) + " are the same version; keep one" : first.problem(),
                    same.size() == 1 && first.hasBadSettings(),
                    fence));
        });
        return versions;
    }

    private static long numberOf(String version) {
        return Repository.parseVersion(version).orElse(1);
    }
}
