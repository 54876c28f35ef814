package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileFacts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a look has shown of one name in the repository's top folder.
 *
 * @param entries {@code NAME.onnx}, the folder {@code NAME}, and each {@code model-settings.json} with that name
 * @param fingerprint changes when anything in them does
 * @param fault why they could not be looked at
 * @param declarations the {@code model-settings.json} in a folder, which is then no entry, since they name their models
 * @param linked whether a call has tied the name to its one entry, which may then lie anywhere, or be gone
 */
public record ScanResult(
        String name,
        List<Path> entries,
        long fingerprint,
        Optional<String> fault,
        List<Path> declarations,
        boolean linked) {
    /** The fingerprint of no sighting. */
    public static final long NOTHING = 0;

    private static final long OF_NO_FILES = 1;
    /** A model's folder, a version's, and two more for external data. */
    static final int DEPTH = 4;

    public static ScanResult ofNothing(String name) {
        return new ScanResult(name, List.of(), OF_NO_FILES, Optional.empty(), List.of(), false);
    }

    /** Entries that turn out to be no model's are left out. {@code dataFiles} may lie anywhere. */
    static ScanResult of(String name, List<Path> candidates, List<Path> dataFiles) {
        return of(name, candidates, dataFiles, false);
    }

    static ScanResult ofLinked(String name, Path entry, List<Path> dataFiles) {
        return of(
                name,
                List.of(entry),
                Stream.concat(ModelFolders.settingsOf(entry).stream(), dataFiles.stream())
                        .toList(),
                true);
    }

    static List<Path> declarationsIn(Path folder) {
        return of(RepositoryLayout.fileName(folder), List.of(folder), List.of(), false).declarations;
    }

    private static ScanResult of(String name, List<Path> candidates, List<Path> dataFiles, boolean linked) {
        List<Path> declarations = new ArrayList<>(0);
        List<Path> entries = new ArrayList<>(1);
        long fingerprint = linked ? -OF_NO_FILES : OF_NO_FILES;
        try {
            for (Path entry : candidates) {
                FileFacts facts = FileFacts.of(entry);
                if (facts != null && RepositoryLayout.isDeclaration(entry)) {
                    entries.add(entry);
                    fingerprint = add(fingerprint, homeOf(entry), new FileFacts(true, 0), 2, new ArrayList<>());
                } else if (facts != null
                        && (linked
                                || RepositoryLayout.modelOf(entry, facts.isFolder())
                                        .equals(Optional.of(name)))) {
                    List<Path> found = new ArrayList<>(0);
                    long with = add(fingerprint, entry, facts, DEPTH, found);
                    if (linked || found.isEmpty() || RepositoryLayout.hasTritonFile(entry)) {
                        entries.add(entry);
                        fingerprint = with;
                    } else {
                        declarations.addAll(found);
                    }
                }
            }
            for (Path file : entries.isEmpty() ? List.<Path>of() : dataFiles) {
                // Those in the model's folder have been covered, and must not count only once they are known.
                FileFacts facts =
                        entries.stream().map(ScanResult::homeOf).anyMatch(file::startsWith) ? null : FileFacts.of(file);
                fingerprint = facts == null ? fingerprint : add(fingerprint, file, facts, 0, new ArrayList<>());
            }
            return new ScanResult(
                    name,
                    linked ? candidates : entries,
                    fingerprint == NOTHING ? 2 : fingerprint,
                    Optional.empty(),
                    declarations,
                    linked);
        } catch (IOException e) {
            return new ScanResult(name, candidates, NOTHING, Optional.of(Failures.describe(e)), List.of(), linked);
        }
    }

    private static Path homeOf(Path entry) {
        return RepositoryLayout.isDeclaration(entry) ? requireNonNull(entry.getParent()) : entry;
    }

    /** A folder counts by what is in it, since its own times also change with hidden files. */
    private static long add(long fingerprint, Path path, FileFacts facts, int depth, List<Path> declarations)
            throws IOException {
        long sum = FileFacts.mix(fingerprint, RepositoryLayout.fileName(path).hashCode());
        if (!facts.isFolder()) {
            if (RepositoryLayout.isDeclaration(path)) {
                declarations.add(path);
            }
            return FileFacts.mix(sum, facts.digest());
        }
        for (Path inner : depth == 0 ? List.<Path>of() : RepositoryLayout.list(path)) {
            FileFacts innerFacts = FileFacts.of(inner);
            if (innerFacts != null && !(innerFacts.isFolder() && RepositoryLayout.isSetAside(inner))) {
                sum = add(sum, inner, innerFacts, depth - 1, declarations);
            }
        }
        return FileFacts.mix(sum, depth);
    }
}
