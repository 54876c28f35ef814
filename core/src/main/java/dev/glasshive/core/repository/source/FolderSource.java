package dev.glasshive.core.repository.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileFacts;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Secrets;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A repository in a local folder, whose files are read where they are. */
public final class FolderSource implements RepositorySource {
    private static final Logger LOG = LoggerFactory.getLogger(FolderSource.class);

    /** A new folder is filled under a hidden name with this start, and then renamed. */
    private static final String UNFINISHED = ".glasshive-push-";

    /** A younger one may be that of another server which shares the repository. */
    private static final Duration ABANDONED_AFTER = Duration.ofMinutes(20);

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
    public String location() {
        return root.toString();
    }

    /** Links are not followed, so a repository that is a link keeps its state when the link moves to a new release. */
    @Override
    public String identity() {
        return root.toAbsolutePath().normalize().toString();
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
    public boolean isFile(Path path) {
        return Files.isRegularFile(path);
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
    public long sizeOf(Path file) {
        return Files.isRegularFile(file) ? file.toFile().length() : 0;
    }

    @Override
    public String digestOf(Path folder) {
        MessageDigest digest = Secrets.sha256();
        // The dot makes the walk enter a folder that is a link.
        Path inside = folder.resolve(".");
        try (Stream<Path> walk = Files.walk(inside);
                OutputStream out = new DigestOutputStream(OutputStream.nullOutputStream(), digest)) {
            for (Path file : walk.filter(Files::isRegularFile)
                    .map(inside::relativize)
                    .filter(relative -> !relative.toString().matches("(.*/)?(\\.|__pycache__/).*|.*\\.log"))
                    .sorted()
                    .toList()) {
                out.write((file + "\0").getBytes(UTF_8));
                Files.copy(inside.resolve(file), out);
            }
            return HexFormat.of().formatHex(digest.digest(), 0, 16);
        } catch (IOException | UncheckedIOException e) {
            return "";
        }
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

    @Override
    public void addFolder(Path folder, Map<Path, Path> files) throws IOException {
        Path parent = requireNonNull(folder.getParent());
        // A missing parent is made by the same rename. A model's folder may be a link to another file system.
        Path target = Files.isDirectory(parent) ? folder : parent;
        Path unfinished = Files.createDirectory(target.resolveSibling(UNFINISHED + UUID.randomUUID()));
        try {
            for (Map.Entry<Path, Path> file : files.entrySet()) {
                Path copy = unfinished.resolve(target.relativize(folder)).resolve(file.getKey());
                Files.createDirectories(requireNonNull(copy.getParent()));
                try (FileChannel out =
                        FileChannel.open(copy, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
                    Files.copy(file.getValue(), Channels.newOutputStream(out));
                    out.force(true);
                }
            }
            rename(unfinished, target);
        } finally {
            RunFolder.delete(unfinished);
        }
    }

    @Override
    public void removeUnfinished() {
        try {
            Instant limit = fileSystemTime().minus(ABANDONED_AFTER);
            for (Path folder : Stream.concat(
                            Stream.of(root), list(root).stream().filter(this::isFolder))
                    .toList()) {
                try (DirectoryStream<Path> found = Files.newDirectoryStream(folder, UNFINISHED + "*")) {
                    for (Path unfinished : found) {
                        if (Files.getLastModifiedTime(unfinished).toInstant().isBefore(limit)) {
                            RunFolder.delete(unfinished);
                        }
                    }
                } catch (IOException e) {
                    // The scans report a folder that cannot be listed.
                }
            }
        } catch (IOException e) {
            LOG.warn("--writable is set, but the repository cannot be written: {}", Failures.describe(e));
        }
    }

    /** A network file system has a clock of its own. */
    private Instant fileSystemTime() throws IOException {
        Path probe = Files.createFile(root.resolve(UNFINISHED + UUID.randomUUID()));
        try {
            return Files.getLastModifiedTime(probe).toInstant();
        } finally {
            Files.delete(probe);
        }
    }

    private static void rename(Path from, Path to) throws IOException {
        try {
            Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        } catch (FileSystemException e) {
            throw Files.exists(to, LinkOption.NOFOLLOW_LINKS) ? new FileAlreadyExistsException(to.toString()) : e;
        }
    }
}
