package dev.glasshive.worker.host;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The folder that {@code glasshive prepare} has made for this installation and JVM, with class archives and the
 * runtime's native libraries. The launcher passes its name. It is either complete or absent.
 */
public final class PreparedFolder {
    public static final String PROPERTY = "glasshive.prepared";
    public static final String WORKER_ARCHIVE = "worker.jsa";

    private PreparedFolder() {}

    /** Returns the folder, or empty if it has not been made. */
    public static Optional<Path> folder() {
        return Optional.ofNullable(System.getProperty(PROPERTY))
                .map(name -> Path.of(name).toAbsolutePath())
                .filter(folder -> Files.isReadable(folder.resolve(WORKER_ARCHIVE)));
    }
}
