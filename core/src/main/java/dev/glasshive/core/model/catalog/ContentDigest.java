package dev.glasshive.core.model.catalog;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Secrets;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a version's files hold on one node. Unlike a stamp, it is the same for equal copies on different machines.
 *
 * @param dataFiles those that were read besides the model's file, relative to its folder
 */
public record ContentDigest(List<String> dataFiles, long digest, FileStamp stamp) {
    /** Returns {@code known} if it is of the same files. The result is empty if they cannot be read or are changing. This blocks. */
    static Optional<ContentDigest> of(Path file, List<String> dataFiles, @Nullable ContentDigest known) {
        List<Path> files = Stream.concat(Stream.of(file), dataFiles.stream().map(file::resolveSibling))
                .toList();
        FileStamp stamp = FileStamp.of(files);
        if (known != null && known.stamp.equals(stamp)) {
            return Optional.of(known);
        }
        MessageDigest sum = Secrets.sha256();
        for (Path each : files) {
            try (InputStream in = new DigestInputStream(Files.newInputStream(each), sum)) {
                in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                return Optional.empty();
            }
        }
        return Optional.of(new ContentDigest(
                        dataFiles, ByteBuffer.wrap(sum.digest()).getLong(), stamp))
                .filter(digest -> stamp.equals(FileStamp.of(files)));
    }
}
