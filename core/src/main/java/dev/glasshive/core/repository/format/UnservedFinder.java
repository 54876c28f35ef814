package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the model files that no format has taken, and reports them to {@link RepositoryWarnings#unserved}. A file that
 * belongs to a served model, such as the pickle that it was exported from, is not reported.
 *
 * @param isTaken whether a call or a {@code model-settings.json} has given a name to this path, which is relative
 */
public record UnservedFinder(
        RepositorySource source, ContentCache contents, RepositoryWarnings warnings, Predicate<Path> isTaken) {
    /** Looks at a file of the top folder that is no model's entry. Each scan calls this, so the cache does the reading. */
    public void atTop(Path file, Predicate<String> isModelName) {
        // In the top folder, model.py is a training script rather than a model.
        if (!RepositoryLayout.fileName(file).equals("model.py") && !isModelName.test(baseName(file))) {
            Remedies.forFile(file, contents::contentOf).ifPresent(remedy -> report(file, remedy));
        }
    }

    /** Looks through a model's folder, whose versions are given, and returns whether it has found a file. */
    public boolean inFolder(Path folder, List<VersionCandidate> versions) {
        return new Walk(this, Map.of(folder.normalize(), versions), "name it " + ModelFileType.LAYOUTS)
                .visit(folder, List.of(), RepositoryLayout.DEPTH);
    }

    /** Looks through a folder with MLServer's files. {@code byFolder} has what each of those declares. */
    void amongDeclarations(Path folder, Map<Path, List<VersionCandidate>> byFolder) {
        new Walk(this, byFolder, "in a folder with a " + MlServerModel.FILE + ", each model needs one")
                .visit(folder, List.of(), RepositoryLayout.DEPTH);
    }

    private void report(Path file, String remedy) {
        Path shown = source.root().relativize(file);
        for (int depth = 1; depth <= shown.getNameCount(); depth++) {
            if (isTaken.test(shown.subpath(0, depth))) {
                return;
            }
        }
        boolean isFlat = shown.getNameCount() == 1;
        long version = shown.getNameCount() > 2
                ? RepositoryLayout.versionOf(shown.getName(1)).orElse(1)
                : 1;
        warnings.unserved(new UnservedFile(
                isFlat ? baseName(file) : shown.getName(0).toString(),
                Long.toString(version),
                shown + " is not served: " + remedy));
    }

    /** The name without its extension, or two as in {@code iris.pkl.gz}. */
    private static String baseName(Path file) {
        return RepositoryLayout.fileName(file).replaceFirst("(?i)(\\.\\w+)?\\.(gz|bz2|xz|z|zip)$|\\.\\w+$", "");
    }

    /**
     * @param byHome the versions of each model, by the folder that belongs to it
     * @param misplaced the remedy for a file that a runtime could load
     */
    private record Walk(UnservedFinder finder, Map<Path, List<VersionCandidate>> byHome, String misplaced) {
        /** {@code around} are the versions of the model whose folder this lies in, if any. */
        boolean visit(Path folder, List<VersionCandidate> around, int depth) {
            List<VersionCandidate> versions = byHome.getOrDefault(folder.normalize(), around);
            List<Path> entries;
            try {
                entries = finder.source.list(folder);
            } catch (IOException e) {
                finder.warnings.about(folder, "cannot be listed: " + Failures.describe(e));
                return false;
            }
            // Such a file stands for its whole folder. So does a settings file that names a class, or has failed its
            // model already.
            Optional<Path> python = Stream.of(ModelFileType.MLFLOW.fileName(), ModelFileType.PYTHON_CODE.fileName())
                    .map(folder::resolve)
                    .filter(entries::contains)
                    .findFirst();
            if (python.isPresent() && versions.isEmpty()) {
                return visitFile(python.get(), versions);
            } else if (versions.stream().anyMatch(Walk::hidesItsFile)) {
                return false;
            }
            Set<Path> served =
                    versions.stream().map(version -> version.file().normalize()).collect(Collectors.toSet());
            boolean isCode = entries.stream()
                    .anyMatch(entry -> RepositoryLayout.standsForFolder(entry) && served.contains(entry.normalize()));
            boolean found = false;
            for (Path entry : entries) {
                if (served.contains(entry.normalize())
                        || (isCode && RepositoryLayout.versionOf(entry).isEmpty())) {
                    continue;
                }
                if (!finder.source.isFolder(entry)) {
                    found |= visitFile(entry, versions);
                } else if (depth > 1 && !RepositoryLayout.isSetAside(entry)) {
                    found |= visitInner(entry, versions, depth - 1);
                }
            }
            return found;
        }

        /** A version's folder is a model of its own, which the files of other versions do not excuse. */
        private boolean visitInner(Path folder, List<VersionCandidate> versions, int depth) {
            if (RepositoryLayout.versionOf(folder).isEmpty()
                    || !byHome.containsKey(requireNonNull(folder.getParent()).normalize())) {
                return visit(folder, versions, depth);
            }
            List<VersionCandidate> inside = versions.stream()
                    .filter(version -> version.file().startsWith(folder))
                    .toList();
            // Triton's version_policy passes over versions on purpose.
            boolean isPassedOver = inside.isEmpty()
                    && versions.stream()
                            .anyMatch(version -> version.isDeclared()
                                    && finder.source.exists(folder.resolve(RepositoryLayout.fileName(version.file())))
                                    && RepositoryLayout.hasTritonFile(finder.source, folder.resolve("..")));
            return !isPassedOver && visit(folder, inside, depth);
        }

        private boolean visitFile(Path file, List<VersionCandidate> versions) {
            boolean isLoadable = ModelFileType.byExtension(file)
                    .filter(type -> !type.isGeneric() || read(file) == FileContent.FOREST)
                    .isPresent();
            Optional<String> remedy;
            if (RepositoryLayout.needsPython(file)) {
                // A served model may keep any pickles and code beside it.
                remedy = versions.isEmpty() ? Optional.of(remedyForPython(file)) : Optional.empty();
            } else if (isLoadable) {
                remedy = isFormOf(file, versions) ? Optional.empty() : Optional.of(misplaced);
            } else {
                remedy = versions.isEmpty() ? Remedies.forFile(file, this::read) : Optional.empty();
            }
            remedy.ifPresent(text -> finder.report(file, text));
            return remedy.isPresent();
        }

        private String remedyForPython(Path file) {
            Path folder = requireNonNull(file.getParent());
            boolean givesWay = RepositoryLayout.homeOf(file) != null
                    && RepositoryLayout.versionOf(folder).isPresent()
                    && byHome.getOrDefault(folder.resolve("..").normalize(), List.of()).stream()
                            .anyMatch(version -> !version.runtime().equals(Runtimes.PYTHON));
            if (givesWay) {
                return "the model has versions that need no Python. Export this one too, or make it a model of its own";
            }
            return RepositoryLayout.isMlflowFile(file) && !misplaced.contains(MlServerModel.FILE)
                    ? Remedies.forFile(file, this::read).orElseThrow()
                    : misplaced + ". It needs --python";
        }

        /** Whether a file that could be served is another form of the served model, or one that its settings reject. */
        private boolean isFormOf(Path file, List<VersionCandidate> versions) {
            String runtime = ModelFileType.runtimeOf(finder.source, file);
            if (versions.stream().noneMatch(version -> version.runtime().equals(runtime))) {
                return !versions.isEmpty();
            }
            for (VersionCandidate version : versions) {
                boolean isSibling = file.resolveSibling(RepositoryLayout.fileName(version.file()))
                        .normalize()
                        .equals(version.file().normalize());
                if (isSibling && version.isDeclared()) {
                    finder.warnings.about(
                            file, "is not served: the settings choose " + RepositoryLayout.fileName(version.file()));
                    return true;
                } else if (isSibling && baseName(file).equalsIgnoreCase(baseName(version.file()))) {
                    return true;
                }
            }
            return false;
        }

        private FileContent read(Path file) {
            return FileContent.of(finder.source, file);
        }

        private static boolean hidesItsFile(VersionCandidate version) {
            return RepositoryLayout.isTritonFile(version.file()) || RepositoryLayout.isDeclaration(version.file());
        }
    }
}
