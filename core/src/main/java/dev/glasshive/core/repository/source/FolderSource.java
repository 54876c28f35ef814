package dev.glasshive.core.repository.source;

import dev.glasshive.common.FileFacts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A repository in a local folder, whose files are read where they are. */
public final class FolderSource implements RepositorySource {
    private final Path root;

    /** The folder's identity in the file system when it last had models. Unmounting a volume changes the identity. */
    private volatile @Nullable Object keyWithModels;

    public FolderSource(Path root) {
        this.root = root;
    }

    @Override
    public Path root() {
        return root;
    }

    @Override
    public List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> !String.valueOf(entry.getFileName()).startsWith("."))
                    .sorted()
                    .toList();
        } catch (UncheckedIOException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public @Nullable FileFacts stamp(Path path) throws IOException {
        return FileFacts.of(path);
    }

    @Override
    public boolean isFolder(Path path) {
        return Files.isDirectory(path);
    }

    @Override
    public boolean exists(Path path) {
        return Files.exists(path);
    }

    @Override
    public boolean isListed(Path path) {
        return Files.exists(path, LinkOption.NOFOLLOW_LINKS);
    }

    @Override
    public Path fetch(Path file) {
        return file;
    }

    @Override
    public void checkAvailable(boolean hasModels) throws IOException {
        Object key = Files.readAttributes(root, BasicFileAttributes.class).fileKey();
        if (hasModels) {
            keyWithModels = key;
        } else if (keyWithModels != null && !keyWithModels.equals(key)) {
            throw new IOException(root + " has become another folder, with no models; is its volume mounted?");
        }
    }
}
