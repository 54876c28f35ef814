package dev.glasshive.core.state;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import dev.glasshive.common.RunFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.sqlite.SQLiteJDBCLoader;

/** Loads SQLite's native library without leaving a copy of it behind. */
public final class SqliteLibrary {
    @GuardedBy("SqliteLibrary.class")
    private static boolean loaded;

    private SqliteLibrary() {}

    public static synchronized void load(Path parent) throws IOException {
        if (loaded) {
            return;
        }
        Path folder = Files.createTempDirectory(Files.createDirectories(parent), "glasshive-sqlite-");
        System.setProperty("org.sqlite.tmpdir", folder.toString());
        try {
            loaded = SQLiteJDBCLoader.initialize();
        } catch (Exception | LinkageError e) {
            throw new IOException(
                    "SQLite's library cannot be loaded from " + parent + " (--native-dir, or else --tmp-dir): "
                            + Failures.describe(e),
                    e);
        } finally {
            RunFolder.delete(folder);
        }
    }
}
