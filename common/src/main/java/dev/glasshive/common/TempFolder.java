package dev.glasshive.common;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The folder that holds all temporary files of this process. */
public final class TempFolder {
    /** The JDK reads this property once, so code that makes a temporary file must name {@link #path} as its parent. */
    public static final String PROPERTY = "java.io.tmpdir";

    private static final String NETTY_PROPERTY = "io.netty.native.workdir";

    /** Enough for the libraries of SQLite and Netty. */
    private static final long LEAST_FREE_BYTES = 2 << 20;

    private TempFolder() {}

    public static Path path() {
        return Path.of(System.getProperty(PROPERTY)).toAbsolutePath();
    }

    /** Call this before anything temporary is made. */
    public static void set(Path folder) {
        System.setProperty(PROPERTY, folder.toAbsolutePath().toString());
        System.getProperties()
                .putIfAbsent(NETTY_PROPERTY, folder.toAbsolutePath().toString());
    }

    /** Throws a {@link SettingsException} unless files can be written in the folder. */
    public static void check() {
        try {
            Files.delete(newFolder(path(), "glasshive-check-"));
            if (isFull()) {
                throw unusable(
                        path(), new IOException("it has less than " + Values.formatSize(LEAST_FREE_BYTES) + " free"));
            }
        } catch (IOException e) {
            throw new SettingsException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Makes a folder with a new name in {@code parent}, which only this user can enter. */
    public static Path newFolder(Path parent, String prefix) throws IOException {
        try {
            return Files.createTempDirectory(parent, prefix);
        } catch (IOException e) {
            throw unusable(parent, e);
        }
    }

    /** Returns a failure to write below the folder as one that names the remedy. */
    public static IOException unusable(Path folder, IOException cause) {
        return new IOException(
                "the temporary folder " + folder + " cannot be used (" + Failures.describe(cause)
                        + "); choose another with --tmp-dir",
                cause);
    }

    /** Words to append to the message of a failure, which are empty unless the folder is full. */
    public static String hintIfFull() {
        return isFull() ? "; the temporary folder " + path() + " is full, so choose another with --tmp-dir" : "";
    }

    /** A file system that does not tell its size counts as having room. */
    private static boolean isFull() {
        File folder = path().toFile();
        return folder.getTotalSpace() > 0 && folder.getUsableSpace() < LEAST_FREE_BYTES;
    }
}
