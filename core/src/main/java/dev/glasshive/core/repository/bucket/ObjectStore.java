package dev.glasshive.core.repository.bucket;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * The objects under one prefix of a bucket. Keys are relative to that prefix. Thread-safe. Every method blocks, for a
 * limited time, and no message of a failure holds a secret.
 */
public interface ObjectStore extends AutoCloseable {
    /** The URL, as the operator has written it. */
    String location();

    /** Tells this store from all others, however its URL is spelt. */
    String identity();

    /** Gives each page of the objects whose keys start with the prefix to the reader. */
    void list(String prefix, Consumer<List<StoredObject>> pages) throws StoreFault;

    /**
     * Reads the object from {@code offset} up to its {@link StoredObject#size}, which may be less than the store has.
     * The read fails as {@link StoreFault.Kind#CHANGED} unless the store has the object with this very ETag.
     * The stream fails as {@link StoreFault.Kind#BROKEN}, and closing it reads no further.
     */
    InputStream get(StoredObject object, long offset, boolean isWhole) throws StoreFault;

    /** With {@code onlyIfAbsent}, it fails as {@link StoreFault.Kind#CHANGED} if the key exists. */
    void put(String key, Path file, boolean onlyIfAbsent) throws IOException;

    void delete(String key) throws StoreFault;

    @Override
    void close();
}
