package dev.glasshive.core.execution.process;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glasshive.common.Text;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.util.EnumSet;
import java.util.Set;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarUtils;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.apache.commons.io.input.ProxyInputStream;
import org.tukaani.xz.XZInputStream;

/**
 * A tar file, plain or compressed with gzip, bzip2 or xz. Its methods block, and stop when the thread is interrupted.
 *
 * @param maxBytes the most that its files may take when unpacked
 */
public record Tarball(Path file, long maxBytes, int maxEntries) {
    /** The start of the message for an archive past {@code maxBytes}. */
    public static final String TOO_LARGE = "it holds more than ";

    private static final int BLOCK_BYTES = 512;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int MAX_XZ_KIB = 80 << 10;

    /** The library reads an entry's long name and attributes into memory, whatever size they claim. */
    private static final int MAX_HEADER_BYTES = 1 << 20;

    String sha256() throws IOException {
        try (InputStream in = new Limited(open(), maxBytes, tooLarge())) {
            return DigestUtils.sha256Hex(in);
        }
    }

    /**
     * Unpacks into an empty folder, and writes nothing outside it. A symbolic link may point anywhere, as a virtual
     * environment's Python does, but none is followed here.
     */
    public void unpackInto(Path folder) throws IOException {
        try (InputStream raw = open();
                Limited content = new Limited(
                        checkedTar(decompressed(raw)), MAX_HEADER_BYTES, "it has more than 1m between two files");
                TarArchiveInputStream tar = new TarArchiveInputStream(content, "UTF-8")) {
            long bytesLeft = maxBytes;
            int entries = 0;
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                if (entry.getRealSize() > bytesLeft || entry.getSize() > bytesLeft) {
                    throw new IOException(tooLarge());
                } else if (++entries > maxEntries) {
                    throw new IOException("it has more than " + maxEntries + " entries");
                }
                bytesLeft -= Math.max(entry.getRealSize(), entry.getSize());
                content.left = entry.getSize() + MAX_HEADER_BYTES;
                write(entry, tar, folder);
                content.left = MAX_HEADER_BYTES;
            }
            // The compression's checksum comes after the last entry.
            content.transferTo(OutputStream.nullOutputStream());
        }
    }

    private InputStream open() throws IOException {
        // Opening a named pipe would block.
        if (!Files.isRegularFile(file)) {
            throw new IOException(Files.exists(file) ? "it is not a file" : "it does not exist");
        }
        return new BufferedInputStream(Files.newInputStream(file), BUFFER_BYTES);
    }

    private String tooLarge() {
        return TOO_LARGE + (maxBytes >> 20) + "m";
    }

    private static InputStream decompressed(InputStream raw) throws IOException {
        byte[] head = peek(raw);
        if (GzipCompressorInputStream.matches(head, head.length)) {
            return GzipCompressorInputStream.builder()
                    .setInputStream(raw)
                    .setDecompressConcatenated(true)
                    .get();
        } else if (BZip2CompressorInputStream.matches(head, head.length)) {
            return new BZip2CompressorInputStream(raw, true);
        }
        return XZCompressorInputStream.matches(head, head.length) ? new XZInputStream(raw, MAX_XZ_KIB) : raw;
    }

    private static InputStream checkedTar(InputStream content) throws IOException {
        InputStream buffered = new BufferedInputStream(content, BUFFER_BYTES);
        byte[] head = peek(buffered);
        if (head.length < BLOCK_BYTES
                || !TarArchiveInputStream.matches(head, head.length)
                || !TarUtils.verifyCheckSum(head)) {
            throw new IOException("it is not a tar file, plain or compressed with gzip, bzip2 or xz");
        }
        return buffered;
    }

    private static byte[] peek(InputStream in) throws IOException {
        in.mark(BLOCK_BYTES);
        byte[] head = in.readNBytes(BLOCK_BYTES);
        in.reset();
        return head;
    }

    private static void write(TarArchiveEntry entry, InputStream data, Path folder) throws IOException {
        Path target = placeOf(entry.getName(), folder);
        if (entry.isDirectory()) {
            makeFolder(target, entry.getName());
            // The owner must be able to fill the folder, and to delete it.
            Files.setPosixFilePermissions(target, permissions(entry.getMode() | 0700));
            return;
        } else if (target.equals(folder) || entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
            throw new IOException("its entry " + Text.quote(entry.getName()) + " is no file, folder or link");
        }
        // As in tar, a later entry replaces an earlier one of its name.
        Files.deleteIfExists(target);
        if (entry.isSymbolicLink()) {
            Files.createSymbolicLink(target, pathOf(entry.getLinkName()));
        } else if (entry.isLink()) {
            Path original = placeOf(entry.getLinkName(), folder);
            if (!Files.isRegularFile(original, NOFOLLOW_LINKS)) {
                throw new IOException(
                        "its entry " + Text.quote(entry.getName()) + " is a hard link to no earlier file");
            }
            Files.createLink(target, original);
        } else {
            try (OutputStream out = Files.newOutputStream(target, StandardOpenOption.CREATE_NEW)) {
                data.transferTo(out);
            }
            // Python compiles a module again if its time is not the one in its .pyc file.
            Files.setLastModifiedTime(target, entry.getLastModifiedTime());
            Files.setPosixFilePermissions(target, permissions(entry.getMode()));
        }
    }

    /** Where an entry goes. This makes the folders above it. */
    private static Path placeOf(String name, Path folder) throws IOException {
        Path relative = pathOf(name).normalize();
        if (relative.isAbsolute() || relative.startsWith("..")) {
            throw new IOException("its entry " + Text.quote(name) + " leads out of the archive");
        }
        Path place = folder;
        for (Path part : relative) {
            makeFolder(place, name);
            place = place.resolve(part);
        }
        return place;
    }

    private static void makeFolder(Path folder, String entry) throws IOException {
        if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) {
            if (Files.exists(folder, NOFOLLOW_LINKS)) {
                throw new IOException("its entry " + Text.quote(entry) + " needs a folder where a link or a file is");
            }
            Files.createDirectory(folder);
        }
    }

    private static Path pathOf(String name) throws IOException {
        try {
            return Path.of(name);
        } catch (InvalidPathException e) {
            throw new IOException("the name " + Text.quote(name) + " is no path here: " + e.getReason(), e);
        }
    }

    private static Set<PosixFilePermission> permissions(int mode) {
        Set<PosixFilePermission> granted = EnumSet.noneOf(PosixFilePermission.class);
        int bit = 0400;
        for (PosixFilePermission each : PosixFilePermission.values()) {
            if ((mode & bit) != 0) {
                granted.add(each);
            }
            bit >>= 1;
        }
        return granted;
    }

    /** Fails once more than {@link #left} bytes have been read. */
    private static final class Limited extends ProxyInputStream {
        long left;

        private final String whenPassed;

        Limited(InputStream in, long left, String whenPassed) {
            super(in);
            this.left = left;
            this.whenPassed = whenPassed;
        }

        @Override
        protected void afterRead(int count) throws IOException {
            left -= Math.max(0, count);
            if (left < 0) {
                throw new IOException(whenPassed);
            } else if (Thread.currentThread().isInterrupted()) {
                throw new IOException("the server is shutting down");
            }
        }
    }
}
