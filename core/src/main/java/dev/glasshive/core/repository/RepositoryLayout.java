package dev.glasshive.core.repository;

import dev.glasshive.core.repository.format.MlServerModel;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What the names in a repository mean. */
final class RepositoryLayout {
    static final String ENDING = ".onnx";

    private RepositoryLayout() {}

    /** Whose an entry of the top folder is, if it is a model's. */
    static Optional<String> modelOf(Path entry, boolean isFolder) {
        String name = fileName(entry);
        if (isFolder) {
            return isSetAside(entry) ? Optional.empty() : Optional.of(name);
        }
        return isOnnx(name) ? Optional.of(withoutEnding(name)) : Optional.empty();
    }

    static boolean isDeclaration(Path file) {
        return fileName(file).equals(MlServerModel.FILE);
    }

    static boolean hasTritonFile(Path folder) {
        return Files.exists(folder.resolve(TritonSetup.FILE), LinkOption.NOFOLLOW_LINKS);
    }

    /** Of a folder. */
    static boolean isSetAside(Path folder) {
        return fileName(folder).startsWith("_") || fileName(folder).equals("lost+found");
    }

    static boolean isOnnx(String fileName) {
        return fileName.regionMatches(true, fileName.length() - ENDING.length(), ENDING, 0, ENDING.length());
    }

    static String withoutEnding(String fileName) {
        return isOnnx(fileName) ? fileName.substring(0, fileName.length() - ENDING.length()) : fileName;
    }

    static String fileName(Path path) {
        return String.valueOf(path.getFileName());
    }

    /** Without hidden entries, such as the {@code ..data} of a Kubernetes volume. */
    static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> !fileName(entry).startsWith("."))
                    .sorted()
                    .toList();
        } catch (UncheckedIOException e) {
            throw new IOException(e.getMessage(), e);
        }
    }
}
