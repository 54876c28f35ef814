package dev.glasshive.core.repository;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Finds the files that a version needs on the local disk before it can be inspected, from a source's listing alone. */
public final class VersionFiles {
    private final RepositorySource source;
    private final Path model;
    private final Path home;
    private final boolean isCode;
    private final Set<Path> files = new LinkedHashSet<>();

    private VersionFiles(RepositorySource source, Path model) {
        this.source = source;
        this.model = model;
        this.home = requireNonNull(model.getParent());
        this.isCode = RepositoryLayout.standsForFolder(model) || RepositoryLayout.isDeclaration(model);
    }

    /**
     * The model's own file comes first. Code may read anything in its folder, and a pickle may import the modules beside it.
     * Only an ONNX file itself tells its external data.
     */
    public static List<Path> of(RepositorySource source, ModelSource version) {
        if (!version.isPython()) {
            return List.of(version.file());
        }
        VersionFiles found = new VersionFiles(source, version.file().normalize());
        found.files.add(found.model);
        found.add(found.home);
        version.settings().imported().mlServer().classFiles().forEach(found::add);
        version.settings().environmentTarball().ifPresent(found.files::add);
        return List.copyOf(found.files);
    }

    private void add(Path path) {
        if (!source.isFolder(path)) {
            if (isCode || path.toString().endsWith(".py")) {
                files.add(path);
            }
            return;
        }
        try {
            source.list(path).stream().filter(this::isPart).forEach(this::add);
        } catch (IOException e) {
            // The model's code cannot list it either, and its load says so if that matters.
        }
    }

    private boolean isPart(Path entry) {
        boolean isInHome = home.equals(entry.getParent());
        if (!source.isFolder(entry)) {
            return !(isInHome && RepositoryLayout.isYamlSettings(entry));
        }
        // A pickle in the top folder shares that with all other models.
        boolean isOthers =
                isInHome && !isCode && home.equals(source.root()) && !source.exists(entry.resolve("__init__.py"));
        return !isOthers
                && !entry.endsWith("__pycache__")
                && !RepositoryLayout.isOfAnotherModel(
                        entry, isInHome && !RepositoryLayout.isDeclaration(model), source::exists);
    }
}
