package dev.glasshive.core.repository.bucket;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Provides what scans read: settings files, and the first bytes of files that may be forests. A file that cannot be
 * downloaded is a fault of its model alone, and is tried again at each poll. Thread-safe.
 */
final class ScanFiles implements AutoCloseable {
    /** The heads are cached under this folder, which no key of the bucket can start with. */
    private static final String HEADS = ".heads/";

    private final DiskCache cache;
    private final Transfers transfers;

    /** Its backlog is one task for each settings file. */
    private final ExecutorService threads = Threads.pool("prefetch", BucketDownloads.CONNECTIONS);

    /** By the key in the cache. */
    private final Map<String, Failure> failures = new ConcurrentHashMap<>();

    /** {@code cause} is empty once a later attempt has succeeded. */
    private record Failure(Transfers.Part part, Optional<String> cause, int attempts) {}

    ScanFiles(DiskCache cache, Transfers transfers) {
        this.cache = cache;
        this.transfers = transfers;
    }

    static Transfers.Part headOf(StoredObject object) {
        long size = Math.min(object.size(), RepositorySource.HEAD_BYTES);
        return new Transfers.Part(new StoredObject(object.key(), object.etag(), size, 0), HEADS + object.key());
    }

    /** Returns what belongs in the cache under this key; null if nothing does. */
    static @Nullable StoredObject listedFor(Listing listing, String cacheKey) {
        boolean isHead = cacheKey.startsWith(HEADS);
        StoredObject object = listing.file(isHead ? cacheKey.substring(HEADS.length()) : cacheKey);
        return object != null && isHead ? headOf(object).inCache() : object;
    }

    /** Downloads side by side what a scan of these objects will read. This blocks. */
    void prefetch(Listing listing, Collection<StoredObject> objects) {
        failures.values()
                .removeIf(failure -> !failure.part.inCache().hasContentOf(listedFor(listing, failure.part.cacheKey())));
        Set<Transfers.Part> parts = new LinkedHashSet<>();
        failures.values().stream()
                .filter(failure -> failure.cause.isPresent())
                .forEach(failure -> parts.add(failure.part));
        for (StoredObject object : objects) {
            Path path = Path.of(object.key());
            if (RepositoryLayout.isSettings(path, other -> listing.file(other.toString()) != null)) {
                parts.add(Transfers.Part.whole(object));
            } else if (path.getNameCount() == 1 && RepositoryLayout.isKnownByContent(path)) {
                parts.add(headOf(object));
            }
        }
        parts.removeIf(part -> cache.isKeptForScans(part.inCache()));
        try {
            threads.invokeAll(parts.stream()
                    .map(part -> (Callable<Optional<String>>) () -> attempt(part))
                    .toList());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns why the part cannot be had, or empty once it is in the cache. This blocks. */
    Optional<String> fetch(Transfers.Part part) {
        Failure known = failures.get(part.cacheKey());
        return known != null && known.cause.isPresent() ? known.cause : attempt(part);
    }

    /**
     * Returns a number for an object's stamp that changes with each attempt after a failure. So a model stays as it is
     * while the failure lasts, and is read again afterwards.
     */
    int attemptsFor(String key) {
        return failures.isEmpty()
                ? 0
                : Stream.of(key, HEADS + key)
                        .flatMap(cacheKey -> Stream.ofNullable(failures.get(cacheKey)))
                        .mapToInt(Failure::attempts)
                        .sum();
    }

    /** A failure that keeps the content of NAME.json or NAME.txt unknown, or the name in a model-settings.json. */
    Optional<String> faultHiding(String model) {
        return failures.values().stream()
                .filter(failure -> {
                    Path file = Path.of(failure.part.object().key());
                    return RepositoryLayout.isDeclaration(file)
                            || (file.getNameCount() == 1
                                    && RepositoryLayout.stem(file).equals(model));
                })
                .flatMap(failure -> failure.cause.stream())
                .findFirst();
    }

    /** One of the failures that last, if any does. */
    Optional<String> fault() {
        return failures.values().stream()
                .flatMap(failure -> failure.cause.stream())
                .min(Comparator.naturalOrder());
    }

    @Override
    public void close() {
        // Cancelling them ends the wait of a scan.
        threads.shutdownNow().forEach(task -> {
            if (task instanceof Future<?> waiting) {
                waiting.cancel(true);
            }
        });
    }

    private Optional<String> attempt(Transfers.Part part) {
        DiskCache.Lease lease = cache.lease(List.of(part.cacheKey()));
        try {
            if (!cache.has(part.inCache())) {
                transfers.download(lease, List.of(part));
            }
            cache.keepForScans(part.cacheKey());
            failures.computeIfPresent(
                    part.cacheKey(),
                    (key, earlier) -> earlier.cause.isEmpty()
                            ? earlier
                            : new Failure(part, Optional.empty(), earlier.attempts + 1));
            return Optional.empty();
        } catch (IOException e) {
            Optional<String> cause =
                    Optional.of(Text.quote(part.object().key()) + " cannot be read: " + Failures.describe(e));
            failures.merge(
                    part.cacheKey(),
                    new Failure(part, cause, 1),
                    (earlier, fresh) -> new Failure(part, cause, earlier.attempts + 1));
            return cause;
        } finally {
            lease.release();
        }
    }
}
