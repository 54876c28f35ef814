package dev.glasshive.server.repository;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/** Tells whether files are still what they were, without reading them. In doubt, they are not. */
public record FileStamp(String facts) {
    public static FileStamp of(List<Path> files) {
        return new FileStamp(files.stream().map(FileStamp::factsOf).collect(Collectors.joining()));
    }

    public FileStamp and(FileStamp other) {
        return new FileStamp(facts + other.facts);
    }

    private static String factsOf(Path file) {
        // A copy can keep the size and the modification time, but not the change time.
        boolean unix = file.getFileSystem().supportedFileAttributeViews().contains("unix");
        try {
            return new TreeMap<>(Files.readAttributes(
                            file, unix ? "unix:size,lastModifiedTime,ctime,fileKey" : "size,lastModifiedTime"))
                    .values()
                    .toString();
        } catch (IOException e) {
            return UUID.randomUUID().toString();
        }
    }
}
