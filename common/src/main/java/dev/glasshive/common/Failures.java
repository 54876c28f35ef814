package dev.glasshive.common;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Map;

/** Failures to read or write, in an operator's words. */
public final class Failures {
    /** The JDK gives these only the path as their message. */
    private static final Map<Class<?>, String> REASONS = Map.of(
            NoSuchFileException.class, "no such file or folder",
            AccessDeniedException.class, "permission denied",
            NotDirectoryException.class, "not a folder",
            FileAlreadyExistsException.class, "it exists already");

    private Failures() {}

    /** The class is named only where the message would not say what went wrong. */
    public static String describe(Throwable failure) {
        if (failure instanceof UncheckedIOException && failure.getCause() != null) {
            return describe(failure.getCause());
        }
        String message = failure.getMessage();
        if (failure instanceof FileSystemException onFile && onFile.getReason() == null) {
            String reason = REASONS.get(failure.getClass());
            return reason == null ? failure.toString() : message + ": " + reason;
        }
        boolean messageSuffices = failure instanceof FileSystemException || failure.getClass() == IOException.class;
        return messageSuffices && message != null ? message : failure.toString();
    }
}
