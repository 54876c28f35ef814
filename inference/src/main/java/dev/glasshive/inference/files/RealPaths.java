package dev.glasshive.inference.files;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Pattern;

/** Follows links as {@link Path#toRealPath} does, but does not lose its way in another process's file system. */
public final class RealPaths {
    private static final int MAX_LINKS = 40;

    /**
     * The kernel follows such a link into that process's mounts, but its text is only {@code /}. KServe's modelcar shares
     * its model this way.
     */
    private static final Pattern PROCESS_ROOT = Pattern.compile("/proc/\\d+/root");

    private RealPaths() {}

    public static Path of(Path path) throws IOException {
        Path absolute = path.toAbsolutePath();
        Path real = requireNonNull(absolute.getRoot());
        Deque<Path> names = new ArrayDeque<>();
        absolute.forEach(names::add);
        for (int links = 0; !names.isEmpty(); ) {
            Path next = real.resolve(names.remove()).normalize();
            if (!Files.isSymbolicLink(next)
                    || PROCESS_ROOT.matcher(next.toString()).matches()) {
                real = next;
                continue;
            }
            if (++links > MAX_LINKS) {
                throw new FileSystemException(path.toString(), null, "too many levels of symbolic links");
            }
            Path target = Files.readSymbolicLink(next);
            for (int i = target.getNameCount() - 1; i >= 0; i--) {
                names.addFirst(target.getName(i));
            }
            real = target.isAbsolute() ? requireNonNull(target.getRoot()) : real;
        }
        if (!Files.exists(real)) {
            throw new NoSuchFileException(path.toString());
        }
        return real;
    }
}
