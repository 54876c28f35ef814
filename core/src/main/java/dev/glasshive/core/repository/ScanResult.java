package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileFacts;
import dev.glasshive.core.repository.format.ContentCache;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a scan has found for one name in the repository's top folder.
 *
 * @param entries the model's file, the folder {@code NAME}, and each {@code model-settings.json} with that name
 * @param fingerprint changes when anything in them does
 * @param fault why they could not be scanned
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
    /** The fingerprint that stands for a scan which failed, or has not been made. */
    public static final long NOTHING = 0;

    private static final long OF_NO_FILES = 1;

    public static ScanResult ofNothing(String name) {
        return new ScanResult(name, List.of(), OF_NO_FILES, Optional.empty(), List.of(), false);
    }

    /** The result for a name whose files could not be scanned. */
    static ScanResult failed(String name, List<Path> entries, String fault, boolean linked) {
        return new ScanResult(name, entries, NOTHING, Optional.of(fault), List.of(), linked);
    }

    /** Candidates that turn out not to be the model's are left out. {@code dataFiles} may lie anywhere. */
    static ScanResult of(
            RepositorySource source, ContentCache contents, String name, List<Path> candidates, List<Path> dataFiles) {
        return of(source, name, candidates, dataFiles, contents);
    }

    static ScanResult ofLinked(RepositorySource source, String name, Path entry, List<Path> dataFiles) {
        List<Path> others = Stream.concat(RepositoryLayout.settingsOf(source, entry).stream(), dataFiles.stream())
                .toList();
        return of(source, name, List.of(entry), others, null);
    }

    /** For entries that are the model's whatever their names. MLServer's settings files in them take their place. */
    static ScanResult ofEntries(RepositorySource source, String name, List<Path> entries, List<Path> dataFiles) {
        ScanResult found = of(source, name, entries, dataFiles, null);
        boolean isDeclared = !found.declarations.isEmpty()
                && entries.stream().noneMatch(entry -> RepositoryLayout.hasTritonFile(source, entry));
        return new ScanResult(
                name,
                isDeclared ? found.declarations : entries,
                entries.isEmpty() ? OF_NO_FILES : found.fingerprint,
                found.fault,
                List.of(),
                false);
    }

    /** {@code contents} is null for a linked entry, which is the model's whatever it is. */
    private static ScanResult of(
            RepositorySource source,
            String name,
            List<Path> candidates,
            List<Path> dataFiles,
            @Nullable ContentCache contents) {
        boolean linked = contents == null;
        List<Path> declarations = new ArrayList<>(0);
        List<Path> entries = new ArrayList<>(1);
        long fingerprint = linked ? -OF_NO_FILES : OF_NO_FILES;
        try {
            for (Path entry : candidates) {
                FileFacts facts = source.stamp(entry);
                if (facts != null && RepositoryLayout.isDeclaration(entry)) {
                    entries.add(entry);
                    fingerprint = RepositoryLayout.fingerprint(
                            source,
                            fingerprint,
                            homeOf(entry),
                            new FileFacts(true, 0),
                            depthOf(entry),
                            new ArrayList<>());
                } else if (facts != null
                        && (contents == null || RepositoryLayout.isEntryOf(name, entry, facts, contents))) {
                    List<Path> found = new ArrayList<>(0);
                    long with = RepositoryLayout.fingerprint(
                            source, fingerprint, entry, facts, RepositoryLayout.DEPTH, found);
                    if (linked || found.isEmpty() || RepositoryLayout.hasTritonFile(source, entry)) {
                        entries.add(entry);
                        fingerprint = with;
                    }
                    if (linked || !entries.contains(entry)) {
                        declarations.addAll(found);
                    }
                }
            }
            for (Path file : entries.isEmpty() ? List.<Path>of() : dataFiles) {
                // Most data files are in the fingerprint already, which should not change when a load finds them.
                boolean isIn = entries.stream()
                        .anyMatch(entry -> RepositoryLayout.isInFingerprint(file, homeOf(entry), depthOf(entry)));
                FileFacts facts = isIn ? null : source.stamp(file);
                fingerprint = facts == null
                        ? fingerprint
                        : RepositoryLayout.fingerprint(source, fingerprint, file, facts, 0, new ArrayList<>());
            }
            return new ScanResult(
                    name,
                    linked ? candidates : entries,
                    fingerprint == NOTHING ? 2 : fingerprint,
                    Optional.empty(),
                    declarations,
                    linked);
        } catch (IOException e) {
            return failed(name, candidates, Failures.describe(e), linked);
        }
    }

    /** A declaration's folder may have those of many other models below it. */
    private static int depthOf(Path entry) {
        return RepositoryLayout.isDeclaration(entry) ? 2 : RepositoryLayout.DEPTH;
    }

    private static Path homeOf(Path entry) {
        return RepositoryLayout.isDeclaration(entry) ? requireNonNull(entry.getParent()) : entry;
    }
}
