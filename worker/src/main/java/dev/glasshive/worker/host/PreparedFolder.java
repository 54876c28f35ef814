package dev.glasshive.worker.host;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What {@code glasshive prepare} has made for this installation and JVM: archives of classes, and the runtime's libraries.
 * The launcher names the folder, which appears whole or not at all.
 */
public final class PreparedFolder {
    public static final String PROPERTY = "glasshive.prepared";
    public static final String WORKER_ARCHIVE = "worker.jsa";

    private PreparedFolder() {}

    /** Empty unless it has been made. */
    public static Optional<Path> folder() {
        return Optional.ofNullable(System.getProperty(PROPERTY))
                .map(name -> Path.of(name).toAbsolutePath())
                .filter(folder -> Files.isReadable(folder.resolve(WORKER_ARCHIVE)));
    }
}
