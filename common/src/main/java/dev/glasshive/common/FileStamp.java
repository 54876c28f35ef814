package dev.glasshive.common;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** Tells whether files are still what they were, without reading them. */
public record FileStamp(String facts) {
    public static FileStamp of(List<Path> files) {
        return new FileStamp(files.stream().map(FileStamp::factsOf).collect(Collectors.joining()));
    }

    public FileStamp and(FileStamp other) {
        return new FileStamp(facts + other.facts);
    }

    /** Whether this is the other's files, unchanged, and perhaps further ones. */
    public boolean includes(FileStamp other) {
        return facts.startsWith(other.facts);
    }

    private static String factsOf(Path file) {
        try {
            FileFacts known = FileFacts.of(file);
            return (known == null ? "missing" : Long.toHexString(known.digest())) + " ";
        } catch (IOException e) {
            return "unreadable ";
        }
    }
}
