package dev.glasshive.core.repository.bucket;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.FileFacts;
import dev.glasshive.common.Secrets;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.Registry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A repository in a bucket. It answers from the last listing, and its {@link #root} is a local folder to which objects are
 * copied when they are needed. A path that settings give outside that folder means the local file.
 */
public final class BucketSource implements RepositorySource {
    private static final Logger LOG = LoggerFactory.getLogger(BucketSource.class);
    private static final List<String> EVERYTHING = List.of("");

    private final ObjectStore store;
    private final CacheFolder folder;
    private final String rootText;
    private final FolderSource local;
    private final BucketCounts counts = new BucketCounts();
    private final ListingTracker listings;
    private final DiskCache cache;
    private final Transfers transfers;
    private final ScanFiles scanFiles;
    private final BucketDownloads downloads;
    private final BucketUploads uploads;
    private volatile String faultAtStart = "";
    private volatile boolean removesUnfinished;

    private BucketSource(ObjectStore store, CacheFolder folder, long cacheBytes, Clock clock) {
        this.store = store;
        this.folder = folder;
        this.rootText = folder.files.toString();
        this.local = new FolderSource(folder.files);
        this.listings = new ListingTracker(store, folder.listing, counts, clock);
        this.cache = new DiskCache(folder, cacheBytes, counts, clock);
        this.transfers = new Transfers(store, folder, cache, counts, clock);
        this.scanFiles = new ScanFiles(cache, transfers);
        this.downloads = new BucketDownloads(listings, cache, transfers, counts, clock, this::keyOf);
        this.uploads = new BucketUploads(store, listings, folder, clock);
    }

    /**
     * Lists the bucket, or takes an earlier run's listing if the store fails. The source takes over the store.
     *
     * @throws SettingsException if there is neither, or the cache cannot be used
     */
    public static BucketSource open(ObjectStore store, Path cacheFolder, long cacheBytes, Clock clock) {
        BucketSource source = null;
        try {
            source = new BucketSource(store, CacheFolder.open(cacheFolder, store.identity()), cacheBytes, clock);
            source.start();
            return source;
        } catch (IOException | SettingsException e) {
            Optional.ofNullable(source).ifPresentOrElse(BucketSource::close, store::close);
            throw e instanceof SettingsException said
                    ? said
                    : new SettingsException(
                            "--cache-dir: " + cacheFolder + " cannot be used: " + Failures.describe(e), e);
        }
    }

    private void start() throws IOException {
        boolean hasEarlier = listings.restore();
        try {
            relist(EVERYTHING, ListingTracker.Occasion.START);
        } catch (IOException e) {
            faultAtStart = Failures.describe(e);
            if (!hasEarlier) {
                throw new SettingsException("the repository " + location() + " cannot be read: " + faultAtStart, e);
            }
        }
        Listing listing = listings.listing();
        cache.recover(key -> ScanFiles.listedFor(listing, key));
        scanFiles.prefetch(listing, listing.startingWith(""));
        cache.trim();
    }

    @Override
    public String identity() {
        return store.identity();
    }

    @Override
    public Path root() {
        return folder.files;
    }

    @Override
    public String location() {
        return store.location();
    }

    @Override
    public List<Path> list(Path place) throws IOException {
        String key = keyOf(place);
        return key == null
                ? local.list(place)
                : listings.listing().namesIn(key).stream().map(place::resolve).toList();
    }

    @Override
    public @Nullable FileFacts stamp(Path path) throws IOException {
        String key = keyOf(path);
        if (key == null) {
            return local.stamp(path);
        }
        Listing listing = listings.listing();
        StoredObject object = listing.file(key);
        if (object == null) {
            return listing.isFolder(key) ? new FileFacts(true, 0) : null;
        }
        return new FileFacts(false, FileFacts.mix(object.digest(), scanFiles.attemptsFor(key)));
    }

    @Override
    public boolean isFolder(Path path) {
        String key = keyOf(path);
        return key == null ? local.isFolder(path) : listings.listing().isFolder(key);
    }

    @Override
    public boolean isFile(Path path) {
        String key = keyOf(path);
        return key == null ? local.isFile(path) : listings.listing().file(key) != null;
    }

    @Override
    public boolean exists(Path path) {
        String key = keyOf(path);
        return key == null ? local.exists(path) : listings.listing().file(key) != null || isFolder(path);
    }

    @Override
    public boolean isListed(Path path) {
        String marker = keyOf(path) + "/" + Listing.PUSH_MARKER;
        return exists(path)
                || listings.listing().pushMarkers().stream()
                        .anyMatch(each -> each.key().equals(marker));
    }

    @Override
    public long sizeOf(Path file) {
        String key = keyOf(file);
        return key == null
                ? local.sizeOf(file)
                : Optional.ofNullable(listings.listing().file(key))
                        .map(StoredObject::size)
                        .orElse(0L);
    }

    @Override
    public String digestOf(Path place) {
        String key = keyOf(place);
        if (key == null) {
            return local.digestOf(place);
        }
        return Secrets.hash(listings.listing().startingWith(key.isEmpty() ? "" : key + "/").stream()
                        .map(object -> object.key() + "\0" + object.etag())
                        .collect(Collectors.joining("\0")))
                .substring(0, 32);
    }

    @Override
    public Path fetch(Path file) {
        String key = keyOf(file);
        StoredObject object = key == null ? null : listings.listing().file(key);
        if (object != null) {
            scanFiles.fetch(Transfers.Part.whole(object)).ifPresent(why -> {
                throw new SettingsException(Downloads.FAILED + why);
            });
        } else if (key != null) {
            cache.remove(key);
        }
        return file;
    }

    @Override
    public Path fetchHead(Path file) {
        String key = keyOf(file);
        StoredObject object = key == null ? null : listings.listing().file(key);
        if (object == null) {
            return file;
        }
        Transfers.Part head = ScanFiles.headOf(object);
        return scanFiles.fetch(head).isEmpty() ? folder.pathOf(head.cacheKey()) : file;
    }

    @Override
    public Optional<Downloads> downloads() {
        return Optional.of(downloads);
    }

    @Override
    public void refresh() throws IOException {
        refresh(EVERYTHING, ListingTracker.Occasion.POLL);
        faultAtStart = "";
        Listing listing = listings.listing();
        cache.removeUnleased(key -> ScanFiles.listedFor(listing, key) == null);
        if (removesUnfinished) {
            uploads.removeAbandoned();
        }
    }

    @Override
    public void refresh(String name, boolean isComplete) throws IOException {
        if (name.isEmpty() || Listing.isPath(name)) {
            refresh(
                    name.isEmpty() ? EVERYTHING : List.of(name + "/", name + "."),
                    isComplete ? ListingTracker.Occasion.VOUCHED : ListingTracker.Occasion.LOOK);
        }
    }

    @Override
    public Optional<String> faultHiding(String model) {
        return scanFiles.faultHiding(model);
    }

    @Override
    public String fault() {
        return faultAtStart.isEmpty() ? scanFiles.fault().orElse("") : faultAtStart;
    }

    @Override
    public void addFolder(Path place, Map<Path, Path> files) throws IOException {
        Map<String, Path> byKey = new TreeMap<>();
        files.forEach((path, file) -> byKey.put(path.toString(), file));
        uploads.add(requireNonNull(keyOf(place)) + "/", byKey);
    }

    @Override
    public void removeUnfinished() {
        removesUnfinished = true;
        uploads.removeAbandoned();
    }

    @Override
    public void exportMetrics(Registry registry) {
        counts.export(registry, () -> (double) cache.usedBytes(), cache.capacityBytes);
    }

    @Override
    public void close() {
        downloads.close();
        scanFiles.close();
        store.close();
        try {
            folder.close();
        } catch (IOException e) {
            LOG.warn("the lock of --cache-dir cannot be released: {}", Failures.describe(e));
        }
    }

    private void refresh(List<String> prefixes, ListingTracker.Occasion occasion) throws IOException {
        relist(prefixes, occasion);
        Listing listing = listings.listing();
        scanFiles.prefetch(
                listing,
                prefixes.stream()
                        .flatMap(prefix -> listing.startingWith(prefix).stream())
                        .toList());
    }

    private void relist(List<String> prefixes, ListingTracker.Occasion occasion) throws IOException {
        try {
            listings.relist(prefixes, occasion);
            transfers.noteAnswer(null);
        } catch (StoreFault e) {
            transfers.noteAnswer(e);
            throw e;
        }
    }

    /** Returns null for a path outside the repository. A scan asks this several times for each file. */
    private @Nullable String keyOf(Path path) {
        String text = path.toString();
        if (text.contains("/.")) {
            text = path.normalize().toString();
        }
        if (!text.startsWith(rootText)) {
            return null;
        }
        int end = rootText.length();
        return text.length() == end ? "" : text.charAt(end) == '/' ? text.substring(end + 1) : null;
    }
}
