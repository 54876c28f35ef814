package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.inference.files.RealPaths;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The further files of a Python model. Code may read anything in its folder, so all of that counts. Beside a pickle only
 * the modules do, which may hold its classes.
 *
 * @param bytes the size of the files, without a packed environment
 * @param isComplete false if the search has stopped at one of its limits
 */
public record PythonParts(List<Path> files, long bytes, boolean isComplete) {
    public static final int MAX_FILES = 1000;

    private static final int MAX_ENTRIES = 10_000;

    /** Searches the nearest folders first. This blocks. */
    public static PythonParts of(ModelSource source, Set<Path> leftOut) {
        Path file = source.file().toAbsolutePath().normalize();
        boolean isCode = RepositoryLayout.standsForFolder(file) || RepositoryLayout.isDeclaration(file);
        Walk walk = new Walk(file, isCode);
        walk.seen.addAll(leftOut);
        walk.seen.add(file);
        source.settings().imported().mlServer().environmentTarball().ifPresent(walk.seen::add);
        // A pickle in the top folder shares that with all other models.
        if (isCode || source.shownPath().contains("/")) {
            walk.add(walk.home);
        }
        source.settings().imported().mlServer().classFiles().forEach(walk::add);
        while (walk.isComplete && !walk.folders.isEmpty()) {
            walk.visit(walk.folders.remove());
        }
        source.settings().environmentTarball().ifPresent(walk.files::add);
        return new PythonParts(List.copyOf(walk.files), walk.bytes, walk.isComplete);
    }

    private static final class Walk {
        final Path home;
        final Set<Path> files = new LinkedHashSet<>();
        final Set<Path> seen = new HashSet<>();
        final Deque<Path> folders = new ArrayDeque<>();
        long bytes;
        boolean isComplete = true;

        private final Path model;
        private final boolean isCode;
        private final Set<Path> realFolders = new HashSet<>();
        private int entriesLeft = MAX_ENTRIES;

        Walk(Path model, boolean isCode) {
            this.model = model;
            this.home = requireNonNull(model.getParent());
            this.isCode = isCode;
        }

        void add(Path path) {
            if (!seen.add(path)) {
                return;
            }
            if (Files.isDirectory(path)) {
                folders.add(path);
            } else if (Files.isRegularFile(path) && (isCode || path.toString().endsWith(".py"))) {
                if (files.size() < MAX_FILES) {
                    files.add(path);
                    bytes += path.toFile().length();
                } else {
                    isComplete = false;
                }
            }
        }

        void visit(Path folder) {
            List<Path> entries = new ArrayList<>();
            try (DirectoryStream<Path> listing = Files.newDirectoryStream(folder)) {
                // A link may lead to a folder above it.
                if (!realFolders.add(RealPaths.of(folder))) {
                    return;
                }
                for (Path entry : listing) {
                    if (entriesLeft-- <= 0) {
                        isComplete = false;
                        break;
                    }
                    entries.add(entry);
                }
            } catch (IOException | DirectoryIteratorException e) {
                // The model's code cannot list it either, and its load says so if that matters.
                return;
            }
            entries.sort(Comparator.naturalOrder());
            entries.stream().filter(this::isPart).forEach(this::add);
        }

        private boolean isPart(Path entry) {
            boolean isFolder = Files.isDirectory(entry);
            if (RepositoryLayout.isPassedOver(entry, isFolder)) {
                return false;
            }
            boolean isInHome = home.equals(entry.getParent());
            if (!isFolder) {
                return !(isInHome && RepositoryLayout.isYamlSettings(entry));
            }
            // In MLServer's layout only a settings file makes a version.
            return !RepositoryLayout.isOfAnotherModel(
                    entry, isInHome && !RepositoryLayout.isDeclaration(model), Files::exists);
        }
    }
}
