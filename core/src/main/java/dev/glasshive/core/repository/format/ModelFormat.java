package dev.glasshive.core.repository.format;

import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One server's way of laying out a model's files and settings. */
public interface ModelFormat {
    /**
     * One of a model's entries in the repository: its file, its folder or a {@code model-settings.json}.
     *
     * @param boundary null unless a caller has named the path
     */
    record Entry(
            String model,
            Path path,
            boolean isFolder,
            @Nullable PathBoundary boundary) {}

    /** Every format, in the order in which an entry is offered to them. The last takes any entry. */
    static List<ModelFormat> all(RepositorySource source, RepositoryWarnings warnings, ModelDefaults defaults) {
        ModelFolders folders = new ModelFolders(source, warnings, defaults);
        return List.of(new TritonFormat(folders), new MlServerFormat(folders), new GlasshiveFormat(folders));
    }

    /**
     * Reads the versions in an entry, with their settings. A version that cannot be served is returned with its problem,
     * so that its callers learn why.
     *
     * @return empty if the entry is not in this format
     */
    Optional<List<VersionCandidate>> read(Entry entry) throws IOException;
}
