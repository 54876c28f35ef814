package dev.glasshive.core.model.rollout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Secrets;
import dev.glasshive.core.repository.ModelSource;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.stream.Stream;

/**
 * Identifies a version by the content of its files. Their times would not do: they differ between the nodes' copies, and
 * change when a container downloads the same files again.
 */
final class FilesDigest {
    private FilesDigest() {}

    /** Reads the version's folder, without what a model writes as it runs. Files that cannot be read give an empty text. */
    static String of(ModelSource source) {
        Path folder = Files.isDirectory(source.file())
                ? source.file()
                : requireNonNull(source.file().getParent());
        MessageDigest digest = Secrets.sha256();
        try (Stream<Path> walk = Files.walk(folder.toRealPath());
                OutputStream out = new DigestOutputStream(OutputStream.nullOutputStream(), digest)) {
            Path root = folder.toRealPath();
            for (Path file : walk.filter(Files::isRegularFile)
                    .map(root::relativize)
                    .filter(FilesDigest::isContent)
                    .sorted()
                    .toList()) {
                out.write((file + "\0").getBytes(UTF_8));
                Files.copy(root.resolve(file), out);
            }
            return HexFormat.of().formatHex(digest.digest(), 0, 16);
        } catch (IOException | UncheckedIOException e) {
            return "";
        }
    }

    private static boolean isContent(Path relative) {
        return !relative.toString().matches("(.*/)?(\\.|__pycache__/).*|.*\\.log");
    }
}
