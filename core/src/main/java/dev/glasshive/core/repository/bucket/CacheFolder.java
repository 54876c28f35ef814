package dev.glasshive.core.repository.bucket;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Secrets;
import dev.glasshive.common.Text;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;

/**
 * The files of one bucket's cache, which one server at a time uses. Under {@code files} each object has the path of its
 * key. An empty file under {@code index} vouches for each: its name holds a hash of the key, the ETag and the size, and the
 * CRC of the content, and its time is that of the last use. So nothing needs to be flushed, and a file that a crash has
 * damaged is known by its CRC.
 */
final class CacheFolder implements AutoCloseable {
    private static final int MAX_SERVERS = 64;

    /** Opening and closing a lock file of one's own would release its lock. */
    private static final Set<Path> OWN = ConcurrentHashMap.newKeySet();

    final Path files;
    final ListingFile listing;
    private final Path folder;
    private final Path index;
    private final Path partial;
    private final FileChannel lock;
    private final AtomicLong serial = new AtomicLong();

    /** A copy of an object, and the CRC of its content. */
    record Copy(StoredObject object, long crc) {}

    private CacheFolder(Path folder, FileChannel lock) throws IOException {
        this.folder = folder;
        this.lock = lock;
        this.files = Files.createDirectories(folder.resolve("files"));
        this.index = Files.createDirectories(folder.resolve("index"));
        this.partial = folder.resolve("partial");
        this.listing = new ListingFile(folder.resolve("listing.json"));
        RunFolder.delete(partial);
    }

    /** Takes the first folder for this store that no other server is using. */
    static CacheFolder open(Path parent, String identity) throws IOException {
        Path absolute = Files.createDirectories(parent.toAbsolutePath().normalize());
        for (int number = 1; number <= MAX_SERVERS; number++) {
            Path folder = absolute.resolve(Secrets.hash(identity).substring(0, 16) + "-" + number);
            if (!Files.isDirectory(folder)) {
                // Other users of this machine must not read the models, or put code among them.
                Files.createDirectories(
                        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            }
            if (OWN.add(folder)) {
                FileChannel lock =
                        FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                if (lock.tryLock() != null) {
                    return new CacheFolder(folder, lock);
                }
                lock.close();
                OWN.remove(folder);
            }
        }
        throw new IOException(MAX_SERVERS + " servers use it already");
    }

    /**
     * Returns the copies that an earlier run has left, least lately used first, and deletes all other files.
     *
     * @param listed gives the object that the bucket has under a key, or null
     */
    List<Copy> recover(Function<String, @Nullable StoredObject> listed) throws IOException {
        Map<String, Path> vouchers = new HashMap<>();
        try (DirectoryStream<Path> all = Files.newDirectoryStream(index, "*-*")) {
            all.forEach(voucher ->
                    vouchers.put(String.valueOf(voucher.getFileName()).split("-", 2)[0], voucher));
        }
        Map<Copy, Long> lastUses = new HashMap<>();
        try (Stream<Path> walk = Files.find(files, Integer.MAX_VALUE, (path, facts) -> !facts.isDirectory())) {
            for (Path file : walk.toList()) {
                StoredObject object = listed.apply(files.relativize(file).toString());
                Path voucher = object == null ? null : vouchers.remove(hashOf(object));
                if (object == null || voucher == null) {
                    deleteWithEmptyParents(file);
                } else {
                    String crc = String.valueOf(voucher.getFileName()).split("-", 2)[1];
                    lastUses.put(
                            new Copy(object, crc.matches("\\d{1,10}") ? Long.parseLong(crc) : -1),
                            voucher.toFile().lastModified());
                }
            }
        }
        vouchers.values().forEach(RunFolder::delete);
        return lastUses.entrySet().stream()
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
    }

    Path pathOf(String key) {
        return files.resolve(key);
    }

    /** A place for a download, from which {@link #install} takes it. */
    Path newPartialFile() throws IOException {
        makeFolder(partial);
        return partial.resolve(Long.toString(serial.incrementAndGet()));
    }

    void install(Path download, Copy copy) throws IOException {
        Path target = pathOf(copy.object.key());
        Path parent = requireNonNull(target.getParent());
        makeFolder(parent);
        if (Files.isDirectory(target, LinkOption.NOFOLLOW_LINKS)) {
            RunFolder.delete(target);
        } else if (Files.exists(target) && !target.toRealPath().endsWith(copy.object.key())) {
            throw new IOException("the cache's file system takes " + Text.quote(copy.object.key())
                    + " for another key that differs only in case");
        }
        Files.move(download, target, StandardCopyOption.ATOMIC_MOVE);
        makeFolder(index);
        Files.write(voucherOf(copy), new byte[0]);
    }

    void delete(Copy copy) {
        RunFolder.delete(voucherOf(copy));
        deleteWithEmptyParents(pathOf(copy.object.key()));
    }

    void noteUse(Copy copy, long epochMillis) {
        voucherOf(copy).toFile().setLastModified(epochMillis);
    }

    /** Whether the file is there with the object's size. With {@code readIt}, its CRC must be right too. */
    boolean isSound(Copy copy, boolean readIt) {
        Path file = pathOf(copy.object.key());
        try {
            if (Files.size(file) != copy.object.size()) {
                return false;
            } else if (!readIt) {
                return true;
            }
            try (CheckedInputStream in = new CheckedInputStream(Files.newInputStream(file), new CRC32C())) {
                in.transferTo(OutputStream.nullOutputStream());
                return in.getChecksum().getValue() == copy.crc;
            }
        } catch (IOException e) {
            return false;
        }
    }

    /** A file system that does not tell its size counts as having room. */
    long freeBytes() {
        File place = folder.toFile();
        return place.getTotalSpace() > 0 ? place.getUsableSpace() : Long.MAX_VALUE;
    }

    @Override
    public void close() throws IOException {
        lock.close();
        OWN.remove(folder);
    }

    private Path voucherOf(Copy copy) {
        return index.resolve(hashOf(copy.object) + "-" + copy.crc);
    }

    private static String hashOf(StoredObject object) {
        return Secrets.hash(object.size() + "\0" + object.etag() + "\0" + object.key())
                .substring(0, 32);
    }

    /** A cleaner of temporary files may have deleted it. */
    private static void makeFolder(Path place) throws IOException {
        if (!Files.isDirectory(place)) {
            Files.createDirectories(place);
        }
    }

    private void deleteWithEmptyParents(Path file) {
        Path next = file;
        while (!next.equals(files) && next.toFile().delete()) {
            next = requireNonNull(next.getParent());
        }
    }
}
