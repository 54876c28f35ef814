package dev.glasshive.core.repository.bucket;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.metrics.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Provides the files of the models that are to load, from the cache or else from the store. */
final class BucketDownloads implements Downloads, AutoCloseable {
    /** The most downloads at once. */
    static final int CONNECTIONS = 16;

    private final ListingTracker listings;
    private final DiskCache cache;
    private final Transfers transfers;
    private final BucketCounts counts;
    private final Clock clock;
    private final Function<Path, @Nullable String> keys;

    /** Apart from the downloads, so that a cached model loads while the store hangs. The backlog of each is one task for each load. */
    private final ExecutorService cacheThreads = Threads.pool("cache", 4);

    private final ExecutorService downloadThreads = Threads.pool("download", CONNECTIONS);

    /** {@code keys} gives null for a path outside the repository. */
    BucketDownloads(
            ListingTracker listings,
            DiskCache cache,
            Transfers transfers,
            BucketCounts counts,
            Clock clock,
            Function<Path, @Nullable String> keys) {
        this.listings = listings;
        this.cache = cache;
        this.transfers = transfers;
        this.counts = counts;
        this.clock = clock;
        this.keys = keys;
    }

    @Override
    public CompletableFuture<Lease> fetch(List<Path> files, Listener listener) {
        return completedFuture(files).thenComposeAsync(all -> lookUp(keysOf(all), listener), cacheThreads);
    }

    @Override
    public boolean areCurrent(List<Path> files) {
        Listing listing = listings.listing();
        return keysOf(files).stream().allMatch(key -> cache.matches(key, listing.file(key)));
    }

    @Override
    public void close() {
        cacheThreads.shutdownNow();
        downloadThreads.shutdownNow();
    }

    private List<String> keysOf(List<Path> files) {
        return files.stream()
                .flatMap(file -> Stream.ofNullable(keys.apply(file)))
                .distinct()
                .toList();
    }

    private CompletableFuture<Lease> lookUp(List<String> wanted, Listener listener) {
        DiskCache.Lease lease = cache.lease(wanted);
        return attempt(lease, () -> {
            if (missingOf(wanted).isEmpty()) {
                counts.add(BucketCounts.Count.HITS, wanted.isEmpty() ? 0 : 1);
                cache.noteUse(lease);
                return completedFuture(lease);
            }
            long start = clock.nanoTime();
            listener.started();
            return completedFuture(lease)
                    .thenComposeAsync(
                            same -> attempt(lease, () -> {
                                listener.ended(download(wanted, lease));
                                counts.downloaded(clock.nanoTime() - start);
                                cache.noteUse(lease);
                                return completedFuture(lease);
                            }),
                            downloadThreads);
        });
    }

    private interface Step {
        CompletableFuture<Lease> run() throws IOException;
    }

    private CompletableFuture<Lease> attempt(Lease lease, Step step) {
        try {
            return step.run();
        } catch (IOException | RuntimeException e) {
            lease.release();
            counts.add(BucketCounts.Count.FAILURES, 1);
            return failedFuture(new IOException(FAILED + Failures.describe(e), e));
        }
    }

    /** Returns how many bytes the files have that were missing. */
    private long download(List<String> wanted, DiskCache.Lease lease) throws IOException {
        for (boolean isFirst = true; ; isFirst = false) {
            List<StoredObject> missing = missingOf(wanted);
            try {
                transfers.download(
                        lease, missing.stream().map(Transfers.Part::whole).toList());
                return missing.stream().mapToLong(StoredObject::size).sum();
            } catch (StoreFault e) {
                if (e.kind() != StoreFault.Kind.CHANGED || !isFirst) {
                    throw e;
                }
                listings.relist(
                        wanted.stream()
                                .map(BucketDownloads::topEntryOf)
                                .distinct()
                                .toList(),
                        ListingTracker.Occasion.LOOK);
            }
        }
    }

    private static String topEntryOf(String key) {
        return key.contains("/") ? key.substring(0, key.indexOf('/') + 1) : key;
    }

    /** Returns the objects that the cache lacks, and deletes the copies of files that have left the version's folder. */
    private List<StoredObject> missingOf(List<String> wanted) throws IOException {
        Listing listing = listings.listing();
        List<StoredObject> objects = wanted.stream()
                .flatMap(key -> Stream.ofNullable(listing.file(key)))
                .toList();
        if (wanted.isEmpty()) {
            return objects;
        } else if (listing.file(wanted.get(0)) == null) {
            throw new IOException(Text.quote(wanted.get(0)) + " is no longer in the bucket");
        } else if (objects.size() > 1 && objects.stream().anyMatch(listings::isUnsettled)) {
            // One object is replaced at once, but of several the others may be yet to come.
            throw new IOException("its files are being replaced. It loads once two scans have found them the same,"
                    + " or after a load call");
        }
        long bytes = objects.stream().mapToLong(StoredObject::size).sum();
        if (bytes > cache.capacityBytes) {
            throw new IOException("its files take " + Units.bytes((double) bytes) + ", and --cache-size is "
                    + Values.formatSize(cache.capacityBytes));
        }
        String folder = Listing.folderOf(wanted.get(0));
        cache.removeLeased(key ->
                listing.file(key) == null && (wanted.contains(key) || (!folder.isEmpty() && key.startsWith(folder))));
        return objects.stream().filter(object -> !cache.has(object)).toList();
    }
}
