package dev.glasshive.core.repository.source;

import dev.glasshive.common.FileFacts;
import dev.glasshive.common.SettingsException;
import dev.glasshive.metrics.Registry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The store that holds a repository's files. Each file is named by its local path, under {@link #root}. Thread-safe. */
public interface RepositorySource extends AutoCloseable {
    /** How many of a file's first bytes {@link #fetchHead} provides. */
    int HEAD_BYTES = 512;

    Path root();

    /** The folder or the URL, as the operator knows it. */
    String location();

    /** Tells this repository from all others, however its location is spelt. */
    String identity();

    /** Lists a folder in order, without hidden entries such as the {@code ..data} of a Kubernetes volume. */
    List<Path> list(Path folder) throws IOException;

    /** Returns facts that change whenever the file does, or null if it does not exist. */
    @Nullable
    FileFacts stamp(Path path) throws IOException;

    boolean isFolder(Path path);

    /** False for a folder, and for such things as a named pipe. */
    boolean isFile(Path path);

    /** False for a link that leads nowhere. */
    boolean exists(Path path);

    /** As {@link #exists}, but true for a link that leads nowhere, and for a folder that is being added. */
    boolean isListed(Path path);

    /** Returns 0 if there is no such file. */
    long sizeOf(Path file);

    /**
     * Identifies a folder by the content of its files, without those that a model writes as it runs. Their times would not
     * do: they differ between the nodes' copies. Files that cannot be read give an empty text.
     */
    String digestOf(Path folder);

    /**
     * Makes a small file that scans read, if it exists, readable on the local disk, and returns its path.
     *
     * @throws SettingsException if it cannot be downloaded
     */
    default Path fetch(Path file) {
        return file;
    }

    /** As {@link #fetch}, but the file that is returned may end after {@link #HEAD_BYTES}, and is missing after a failure. */
    default Path fetchHead(Path file) {
        return file;
    }

    /** Empty if the models' files can be loaded where they are. */
    default Optional<Downloads> downloads() {
        return Optional.empty();
    }

    /** Asks the store what it has now. After a failure, the other methods answer as they did before. */
    default void refresh() throws IOException {}

    /**
     * As {@link #refresh()}, for the entries of the top folder that have this name, with or without an extension. An empty
     * name covers all.
     *
     * @param isComplete whether a caller has said that no upload to them is under way
     */
    default void refresh(String name, boolean isComplete) throws IOException {}

    /** Why a model of this name may exist although no scan has found it. */
    default Optional<String> faultHiding(String model) {
        return Optional.empty();
    }

    /** Why the answers may be out of date or lack a file, although no method has failed; otherwise empty. */
    default String fault() {
        return "";
    }

    /**
     * Fails if the store has gone away, so that its models are not taken to have been deleted.
     *
     * @param hasModels whether the caller has just found any
     */
    default void checkAvailable(boolean hasModels) throws IOException {}

    /**
     * Adds a folder that appears all at once. After a failure nothing of it is left.
     *
     * @param files the local file for each path in the new folder
     * @throws FileAlreadyExistsException if the folder exists, or another server is adding it
     */
    void addFolder(Path folder, Map<Path, Path> files) throws IOException;

    /** Deletes what {@link #addFolder} has left in a server that was killed. Only a server that may write calls this. */
    void removeUnfinished();

    /** Declares the source's own metric families, if it has any. */
    default void exportMetrics(Registry registry) {}

    @Override
    default void close() {}
}
