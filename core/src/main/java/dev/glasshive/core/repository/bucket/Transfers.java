package dev.glasshive.core.repository.bucket;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.repository.bucket.CacheFolder.Copy;
import dev.glasshive.metrics.Clock;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/** Copies objects from the store into the cache. Thread-safe. */
final class Transfers {
    /** A download that breaks is resumed, until this many attempts in a row have brought nothing. */
    private static final int MAX_ATTEMPTS = 3;

    /** An object may take this long, and beyond that it must come at {@link #LEAST_BYTES_PER_SECOND}. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private static final long LEAST_BYTES_PER_SECOND = 256 << 10;

    /** After a request without an answer, others fail at once for this long, or a queue of them would take hours. */
    private static final Duration OUTAGE_PAUSE = Duration.ofSeconds(2);

    private static final int BUFFER_BYTES = 64 << 10;

    private final ObjectStore store;
    private final CacheFolder folder;
    private final DiskCache cache;
    private final BucketCounts counts;
    private final Clock clock;
    private volatile @Nullable Outage outage;

    private record Outage(StoreFault fault, long endNanos) {}

    /**
     * What is read from the store, and what it becomes in the cache.
     *
     * @param cacheKey differs from the object's key if only its head is read
     */
    record Part(StoredObject object, String cacheKey) {
        static Part whole(StoredObject object) {
            return new Part(object, object.key());
        }

        StoredObject inCache() {
            return new StoredObject(cacheKey, object.etag(), object.size(), 0);
        }
    }

    private interface Step {
        void run() throws IOException;
    }

    Transfers(ObjectStore store, CacheFolder folder, DiskCache cache, BucketCounts counts, Clock clock) {
        this.store = store;
        this.folder = folder;
        this.cache = cache;
        this.counts = counts;
        this.clock = clock;
    }

    /** Downloads all of the parts or none. This blocks. */
    void download(DiskCache.Lease lease, List<Part> parts) throws IOException {
        Outage known = outage;
        if (known != null && clock.nanoTime() - known.endNanos < 0) {
            throw known.fault;
        }
        // Room is made only once the first bytes have come, or an outage would empty the cache when it is needed most.
        AtomicBoolean hasRoom = new AtomicBoolean();
        Step makeRoom = () -> {
            if (!hasRoom.getAndSet(true)) {
                cache.reserve(lease, parts.stream().map(Part::inCache).toList());
            }
        };
        Map<Path, Copy> downloads = new LinkedHashMap<>();
        List<Path> files = new ArrayList<>();
        try {
            for (Part part : parts) {
                Path file = folder.newPartialFile();
                files.add(file);
                downloads.put(file, new Copy(part.inCache(), copy(part, file, makeRoom)));
            }
            cache.install(lease, downloads);
        } catch (FileSystemException e) {
            throw unwritable(e);
        } finally {
            files.forEach(file -> file.toFile().delete());
        }
    }

    /** Notes whether the store has answered another request. */
    void noteAnswer(@Nullable StoreFault fault) {
        outage = fault == null || fault.kind() != StoreFault.Kind.UNREACHABLE
                ? null
                : new Outage(fault, clock.nanoTime() + OUTAGE_PAUSE.toNanos());
    }

    /** Returns the CRC of the content. */
    private long copy(Part part, Path file, Step makeRoom) throws IOException {
        StoredObject object = part.object;
        long start = clock.nanoTime();
        byte[] buffer = new byte[(int) Math.min(BUFFER_BYTES, object.size() + 1)];
        try (CheckedOutputStream out = new CheckedOutputStream(Files.newOutputStream(file), new CRC32C())) {
            long done = 0;
            for (int fruitless = 0; done < object.size(); ) {
                long before = done;
                try (InputStream in = open(part, done)) {
                    // Reading on to the end has the store's checksum compared, and frees the connection for reuse.
                    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
                        makeRoom.run();
                        done += count;
                        checkProgress(object, done, start);
                        write(out, buffer, count);
                    }
                    if (done < object.size()) {
                        throw new StoreFault(StoreFault.Kind.BROKEN, "the store's reply ended early");
                    }
                } catch (StoreFault e) {
                    fruitless = done > before ? 1 : fruitless + 1;
                    if (e.kind() != StoreFault.Kind.BROKEN || done == object.size() || fruitless == MAX_ATTEMPTS) {
                        throw e;
                    }
                }
            }
            makeRoom.run();
            return out.getChecksum().getValue();
        }
    }

    private InputStream open(Part part, long offset) throws StoreFault {
        counts.add(BucketCounts.Count.GET_REQUESTS, 1);
        try {
            InputStream in = store.get(part.object, offset, part.cacheKey.equals(part.object.key()));
            noteAnswer(null);
            return in;
        } catch (StoreFault e) {
            noteAnswer(e);
            throw e;
        }
    }

    private void checkProgress(StoredObject object, long bytes, long startNanos) throws IOException {
        if (bytes > object.size()) {
            throw new IOException("the store has sent more of " + Text.quote(object.key()) + " than its listing gives");
        }
        Duration taken = Duration.ofNanos(clock.nanoTime() - startNanos);
        if (taken.compareTo(GRACE.plusSeconds(bytes / LEAST_BYTES_PER_SECOND)) > 0) {
            throw new IOException("the store is too slow: " + Units.bytes((double) bytes) + " of "
                    + Text.quote(object.key()) + " have come in " + taken.toSeconds() + " s");
        }
    }

    private void write(OutputStream out, byte[] buffer, int count) throws IOException {
        counts.add(BucketCounts.Count.BYTES, count);
        try {
            out.write(buffer, 0, count);
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    private static IOException unwritable(IOException cause) {
        return new IOException("--cache-dir cannot be written: " + Failures.describe(cause), cause);
    }
}
