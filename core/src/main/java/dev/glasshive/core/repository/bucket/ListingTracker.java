package dev.glasshive.core.repository.bucket;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import dev.glasshive.common.Units;
import dev.glasshive.metrics.Clock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Knows what the bucket holds, by listing it. Thread-safe. One listing runs at a time, so a later one is never older. */
final class ListingTracker {
    /** A listing is held in memory, at about 200 bytes for each object. */
    static final int MAX_OBJECTS = 1_000_000;

    private static final Logger LOG = LoggerFactory.getLogger(ListingTracker.class);
    private static final int MAX_WARNINGS = 100;

    /** What was overwritten longer ago than this while the server was down is taken to be complete. */
    private static final Duration LONGEST_UPLOAD = Duration.ofMinutes(15);

    private final ObjectStore store;
    private final ListingFile saved;
    private final BucketCounts counts;
    private final Clock clock;

    /** For each object that has just changed, how many more whole listings must show it unchanged. */
    private final Map<String, Integer> unsettled = new ConcurrentHashMap<>();

    @GuardedBy("this")
    private final Set<String> warned = new HashSet<>();

    @GuardedBy("this")
    private @Nullable Listing lastSaved;

    private volatile Listing listing = Listing.EMPTY;

    /** Why a part of the bucket is listed, which says whether its upload may still be under way. */
    enum Occasion {
        POLL,
        /** A caller has said that the files are complete. */
        VOUCHED,
        /** The server starts, and compares with the listing of its last run. */
        START,
        /** A download has met a changed object, or a call needs to know what is there. */
        LOOK
    }

    ListingTracker(ObjectStore store, ListingFile saved, BucketCounts counts, Clock clock) {
        this.clock = clock;
        this.store = store;
        this.saved = saved;
        this.counts = counts;
    }

    Listing listing() {
        return listing;
    }

    /** Whether the object has changed so lately that other files of its model may be about to. */
    boolean isUnsettled(StoredObject object) {
        return unsettled.containsKey(object.key());
    }

    /** Takes the listing of an earlier run. Returns false if there is none. */
    synchronized boolean restore() {
        Optional<List<StoredObject>> objects = saved.read();
        objects.ifPresent(all -> listing = Listing.EMPTY.replacing(List.of(""), all, this::warn));
        lastSaved = objects.isPresent() ? listing : null;
        return objects.isPresent();
    }

    /** Lists the keys that start with the prefixes. A failure changes nothing. */
    synchronized void relist(List<String> prefixes, Occasion occasion) throws IOException {
        List<StoredObject> found = new ArrayList<>();
        for (String prefix : prefixes) {
            found.addAll(fetch(prefix));
        }
        Listing before = listing;
        Listing next = before.replacing(prefixes, found, this::warn);
        Map<String, Integer> changed = new HashMap<>();
        for (String prefix : prefixes) {
            if (occasion == Occasion.VOUCHED) {
                unsettled.keySet().removeIf(key -> key.startsWith(prefix));
            }
            next.startingWith(prefix).stream()
                    .filter(object -> isUnderWay(object, before.file(object.key()), occasion))
                    // After a look the next poll may come at once, so that one does not count.
                    .forEach(object -> changed.put(object.key(), occasion == Occasion.LOOK ? 2 : 1));
        }
        if (occasion == Occasion.POLL) {
            unsettled
                    .keySet()
                    .removeIf(key -> !changed.containsKey(key) && unsettled.merge(key, -1, Integer::sum) == 0);
        }
        unsettled.putAll(changed);
        listing = next;
        save();
    }

    /** Lists the keys that start with the prefix, as the store has them. */
    List<StoredObject> fetch(String prefix) throws IOException {
        List<StoredObject> found = new ArrayList<>();
        try {
            store.list(prefix, page -> {
                counts.add(BucketCounts.Count.LIST_REQUESTS, 1);
                found.addAll(page);
                if (found.size() > MAX_OBJECTS) {
                    throw new UncheckedIOException(new IOException(store.location() + " has more than "
                            + Units.count(MAX_OBJECTS, "object") + "; give a prefix that holds only the models"));
                }
            });
        } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
        }
        return found;
    }

    /** Outside the polls a new object does not count, since a load fails by itself if it lacks a file. */
    private boolean isUnderWay(StoredObject object, @Nullable StoredObject before, Occasion occasion) {
        return !object.hasContentOf(before)
                && switch (occasion) {
                    case POLL -> true;
                    case VOUCHED -> false;
                    case LOOK -> before != null;
                    case START ->
                        before != null && clock.epochMillis() - object.modifiedMillis() < LONGEST_UPLOAD.toMillis();
                };
    }

    @GuardedBy("this")
    private void save() {
        if (lastSaved == null || !lastSaved.hasFilesOf(listing)) {
            try {
                saved.write(listing.startingWith(""));
                lastSaved = listing;
            } catch (IOException e) {
                warn("the bucket's listing cannot be saved in --cache-dir, so a restart needs the store: "
                        + Failures.describe(e));
            }
        }
    }

    private synchronized void warn(String warning) {
        if (warned.size() < MAX_WARNINGS && warned.add(warning)) {
            LOG.warn("{}", warning);
        }
    }
}
