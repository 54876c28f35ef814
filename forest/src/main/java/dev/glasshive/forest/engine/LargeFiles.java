package dev.glasshive.forest.engine;

import java.nio.file.Path;

/** Reading one file may take over a fifth of the server's heap, so large files are read one at a time. */
public final class LargeFiles {
    private static final long LARGE_BYTES = Runtime.getRuntime().maxMemory() / 256;
    private static final Object LOCK = new Object();

    private LargeFiles() {}

    /** The lock to hold while the file's parsed form is on the heap. A small file gets one of its own. */
    public static Object lockFor(Path file) {
        return file.toFile().length() > LARGE_BYTES ? LOCK : new Object();
    }
}
