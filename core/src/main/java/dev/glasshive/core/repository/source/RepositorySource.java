package dev.glasshive.core.repository.source;

import dev.glasshive.common.FileFacts;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The store that holds a repository's files. Each file is named by its local path, under {@link #root}. Thread-safe. */
public interface RepositorySource {
    Path root();

    /** Lists a folder in order, without hidden entries such as the {@code ..data} of a Kubernetes volume. */
    List<Path> list(Path folder) throws IOException;

    /** Returns facts that change whenever the file does, or null if it does not exist. */
    @Nullable
    FileFacts stamp(Path path) throws IOException;

    boolean isFolder(Path path);

    /** False for a link that leads nowhere. */
    boolean exists(Path path);

    /** As {@link #exists}, but true for a link that leads nowhere. */
    boolean isListed(Path path);

    /** Makes the file, if it exists, readable on the local disk, and returns its path. */
    Path fetch(Path file);

    /**
     * Fails if the store has gone away, so that its models are not taken to have been deleted.
     *
     * @param hasModels whether the caller has just found any
     */
    void checkAvailable(boolean hasModels) throws IOException;
}
