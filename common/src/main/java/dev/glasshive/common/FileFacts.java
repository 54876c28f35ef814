package dev.glasshive.common;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What the file system says of a path, with links followed. The digest changes when a file does. */
public record FileFacts(boolean isFolder, long digest) {
    /** Null if there is no such file, or the link leads nowhere. */
    public static @Nullable FileFacts of(Path path) throws IOException {
        // A copy can keep the size and the modification time, but not the change time.
        boolean unix = path.getFileSystem().supportedFileAttributeViews().contains("unix");
        Map<String, Object> facts;
        try {
            facts = Files.readAttributes(
                    path,
                    unix ? "unix:isDirectory,size,lastModifiedTime,ctime,ino" : "isDirectory,size,lastModifiedTime");
        } catch (NoSuchFileException e) {
            return null;
        }
        long digest = 0;
        for (String key : List.of("size", "lastModifiedTime", "ctime", "ino")) {
            Object fact = facts.get(key);
            digest = mix(
                    digest,
                    fact instanceof FileTime time
                            ? time.to(TimeUnit.NANOSECONDS)
                            : fact instanceof Long number ? number : 0);
        }
        return new FileFacts(Objects.equals(facts.get("isDirectory"), true), digest);
    }

    public static long mix(long sum, long next) {
        return Long.rotateLeft((sum ^ next) * 0x9E3779B97F4A7C15L, 29) + 1;
    }
}
