package dev.glasshive.core.repository.bucket;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Text;
import dev.glasshive.metrics.Clock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Adds folders to a bucket, which can only write one object at a time. A marker goes first, and listings leave its folder
 * out until it is deleted. It names the objects that follow, so that those of a killed server can be deleted. Thread-safe.
 */
final class BucketUploads {
    private static final Logger LOG = LoggerFactory.getLogger(BucketUploads.class);

    /** An upload that takes longer is given up. */
    private static final Duration LONGEST = Duration.ofMinutes(15);

    /** The margin is for clocks that differ. */
    private static final Duration ABANDONED_AFTER = LONGEST.plusMinutes(5);

    private static final int MAX_MARKER_BYTES = 16 << 20;

    private final ObjectStore store;
    private final ListingTracker listings;
    private final CacheFolder folder;
    private final Clock clock;

    /** The content of each marker that this server may have left, because its upload failed and could not be undone. */
    private final Map<String, String> failed = new ConcurrentHashMap<>();

    BucketUploads(ObjectStore store, ListingTracker listings, CacheFolder folder, Clock clock) {
        this.store = store;
        this.listings = listings;
        this.folder = folder;
        this.clock = clock;
    }

    /** {@code prefix} ends with a slash, and the keys of {@code files} continue it. */
    void add(String prefix, Map<String, Path> files) throws IOException {
        String marker = prefix + Listing.PUSH_MARKER;
        for (StoredObject found : listings.fetch(marker)) {
            removeIfAbandoned(found);
        }
        long start = clock.nanoTime();
        // The random first line tells this marker from another server's.
        String content = UUID.randomUUID() + "\n" + String.join("\n", files.keySet());
        claim(marker, content);
        List<String> written = new ArrayList<>();
        try {
            if (listings.fetch(prefix).stream()
                    .anyMatch(object -> object.size() > 0 && !object.key().equals(marker))) {
                throw new FileAlreadyExistsException(prefix);
            }
            for (Map.Entry<String, Path> file : files.entrySet()) {
                written.add(file.getKey());
                store.put(prefix + file.getKey(), file.getValue(), false);
                if (clock.nanoTime() - start > LONGEST.toNanos()) {
                    throw new IOException(
                            "the upload to the bucket has taken more than " + LONGEST.toMinutes() + " minutes");
                }
            }
            store.delete(marker);
        } catch (IOException e) {
            try {
                undo(marker, written);
            } catch (IOException later) {
                failed.put(marker, content);
            }
            throw e;
        }
    }

    void removeAbandoned() {
        try {
            for (StoredObject marker : listings.listing().pushMarkers()) {
                removeIfAbandoned(marker);
            }
        } catch (IOException e) {
            LOG.warn("the files of an unfinished push cannot be deleted: {}", Failures.describe(e));
        }
    }

    private void claim(String marker, String content) throws IOException {
        Path body = Files.writeString(folder.newPartialFile(), content);
        try {
            store.put(marker, body, true);
        } catch (StoreFault e) {
            if (e.kind() != StoreFault.Kind.CHANGED) {
                // The store may have taken it, and only its reply was lost.
                failed.put(marker, content);
                throw e;
            }
            // The SDK repeats a request whose reply was lost, and the second then meets the first one's marker.
            List<StoredObject> found = listings.fetch(marker);
            if (found.isEmpty() || !read(found.get(0)).equals(content)) {
                throw new FileAlreadyExistsException(Listing.folderOf(marker));
            }
        } finally {
            Files.deleteIfExists(body);
        }
    }

    private void removeIfAbandoned(StoredObject marker) throws IOException {
        boolean isOld = clock.epochMillis() - marker.modifiedMillis() > ABANDONED_AFTER.toMillis();
        if (!marker.key().endsWith("/" + Listing.PUSH_MARKER) || !(isOld || failed.containsKey(marker.key()))) {
            return;
        }
        String content = read(marker);
        if (isOld || content.equals(failed.get(marker.key()))) {
            undo(marker.key(), content.lines().skip(1).filter(Listing::isPath).toList());
            failed.remove(marker.key());
            LOG.info("the unfinished push to {} has been deleted", Text.quote(Listing.folderOf(marker.key())));
        }
    }

    private String read(StoredObject marker) throws IOException {
        try (InputStream in = store.get(marker, 0, true)) {
            return new String(in.readNBytes(MAX_MARKER_BYTES), UTF_8);
        }
    }

    private void undo(String marker, List<String> names) throws IOException {
        for (String name : names) {
            store.delete(Listing.folderOf(marker) + name);
        }
        store.delete(marker);
    }
}
