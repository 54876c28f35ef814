package dev.glasshive.core.repository.bucket;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.repository.bucket.CacheFolder.Copy;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.metrics.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the copies of objects within {@code --cache-size}, and within what the disk has. The least lately used go first,
 * and those of loaded models last. Thread-safe. Its methods touch the disk.
 */
final class DiskCache {
    /** How long a download waits for other loads to end and give up their files. */
    static final Duration ROOM_WAIT = Duration.ofSeconds(20);

    /** Left free on the disk, for folders and the listing. */
    private static final long DISK_MARGIN_BYTES = 1 << 20;

    final long capacityBytes;
    private final CacheFolder folder;
    private final BucketCounts counts;
    private final Clock clock;

    /** By key, least lately used first. */
    @GuardedBy("this")
    private final Map<String, Entry> entries = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<String, List<Lease>> leases = new HashMap<>();

    /** The leases that have their room, and will soon need it less. */
    @GuardedBy("this")
    private final Set<Lease> loading = new HashSet<>();

    /** Of the entries, and of the downloads under way. Written under the lock. */
    private volatile long usedBytes;

    @GuardedBy("this")
    private long reservedBytes;

    private static final class Entry {
        final Copy copy;

        /** False for a copy of an earlier run, until its content has been checked. */
        volatile boolean isVerified;

        /** Whether scans read it. It then stays for as long as the bucket has it. */
        volatile boolean isForScans;

        Entry(Copy copy, boolean isVerified) {
            this.copy = copy;
            this.isVerified = isVerified;
        }
    }

    /** Keeps the copies of some keys, whichever those are, from being evicted. The cache's lock guards its fields. */
    final class Lease implements Downloads.Lease {
        private final List<String> keys;
        private boolean isFirm = true;
        private long reserved;

        private Lease(List<String> keys) {
            this.keys = keys;
        }

        @Override
        public void loaded(boolean readsFiles) {
            synchronized (DiskCache.this) {
                isFirm = readsFiles;
                loading.remove(this);
                DiskCache.this.notifyAll();
            }
        }

        @Override
        public void release() {
            synchronized (DiskCache.this) {
                keys.forEach(key -> leases.computeIfPresent(key, (same, holders) -> {
                    holders.remove(this);
                    return holders.isEmpty() ? null : holders;
                }));
                endReservation(this);
                loaded(false);
            }
        }
    }

    DiskCache(CacheFolder folder, long capacityBytes, BucketCounts counts, Clock clock) {
        this.folder = folder;
        this.capacityBytes = capacityBytes;
        this.counts = counts;
        this.clock = clock;
    }

    /** Takes over what an earlier run has left. */
    synchronized void recover(Function<String, @Nullable StoredObject> listed) throws IOException {
        folder.recover(listed).forEach(copy -> add(new Entry(copy, false)));
    }

    /** Evicts what a lowered budget has no room for. */
    synchronized void trim() {
        victimsFor(usedBytes - capacityBytes, List.of()).forEach(this::evict);
    }

    long usedBytes() {
        return usedBytes;
    }

    synchronized Lease lease(List<String> keys) {
        Lease lease = new Lease(keys);
        keys.forEach(
                key -> leases.computeIfAbsent(key, unused -> new ArrayList<>(1)).add(lease));
        return lease;
    }

    /** Whether the copy of a key is of this object. For null, whether there is none. */
    synchronized boolean matches(String key, @Nullable StoredObject object) {
        Entry entry = entries.get(key);
        return entry == null ? object == null : entry.copy.object().hasContentOf(object);
    }

    /** Whether there is a sound copy of the object. The first call after a start reads all of it. */
    boolean has(StoredObject object) {
        Entry entry;
        synchronized (this) {
            entry = entries.get(object.key());
        }
        if (entry == null || !entry.copy.object().hasContentOf(object)) {
            return false;
        }
        entry.isVerified = folder.isSound(entry.copy, !entry.isVerified);
        if (!entry.isVerified) {
            remove(entry);
        }
        return entry.isVerified;
    }

    synchronized boolean isKeptForScans(StoredObject object) {
        Entry entry = entries.get(object.key());
        return entry != null && entry.isForScans && entry.copy.object().hasContentOf(object);
    }

    synchronized void keepForScans(String key) {
        Optional.ofNullable(entries.get(key)).ifPresent(entry -> entry.isForScans = true);
    }

    /** The lease's files are all there, and a load is about to read them. */
    synchronized void noteUse(Lease lease) {
        loading.add(lease);
        for (String key : lease.keys) {
            Entry entry = entries.remove(key);
            if (entry != null) {
                entries.put(key, entry);
                folder.noteUse(entry.copy, clock.epochMillis());
            }
        }
    }

    /** Makes room for the objects, and waits for it while other loads are under way. */
    synchronized void reserve(Lease lease, List<StoredObject> objects) throws IOException {
        endReservation(lease);
        long bytes = objects.stream().mapToLong(StoredObject::size).sum();
        long deadline = clock.nanoTime() + ROOM_WAIT.toNanos();
        while (true) {
            long overBudget = usedBytes + bytes - capacityBytes;
            long overDisk = bytes + reservedBytes + DISK_MARGIN_BYTES - folder.freeBytes();
            long lacking = Math.max(overBudget, overDisk);
            List<Entry> victims = victimsFor(lacking, objects);
            if (victims.stream().mapToLong(entry -> entry.copy.object().size()).sum() >= lacking) {
                victims.forEach(this::evict);
                lease.reserved = bytes;
                reservedBytes += bytes;
                usedBytes += bytes;
                loading.add(lease);
                return;
            }
            long millisLeft = TimeUnit.NANOSECONDS.toMillis(deadline - clock.nanoTime());
            if (loading.isEmpty() || millisLeft <= 0) {
                throw new IOException(
                        overDisk > overBudget
                                ? "the disk of --cache-dir has no room for " + Units.bytes((double) bytes)
                                : "--cache-size (" + Values.formatSize(capacityBytes) + ") has no room for "
                                        + Units.bytes((double) bytes) + " beside the files that are in use");
            }
            try {
                wait(millisLeft);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IOException("the server is shutting down", e);
            }
        }
    }

    /** Puts finished downloads in the place of their earlier copies, and ends the lease's reservation. */
    synchronized void install(Lease lease, Map<Path, Copy> downloads) throws IOException {
        try {
            for (Map.Entry<Path, Copy> download : downloads.entrySet()) {
                StoredObject object = download.getValue().object();
                Entry earlier = entries.get(object.key());
                // Another download has been quicker, and a load may be reading its file.
                if (earlier != null
                        && earlier.isVerified
                        && earlier.copy.object().hasContentOf(object)) {
                    continue;
                }
                remove(object.key());
                folder.install(download.getKey(), download.getValue());
                add(new Entry(download.getValue(), true));
            }
        } finally {
            endReservation(lease);
        }
    }

    synchronized void removeUnleased(Predicate<String> test) {
        for (String key : List.copyOf(entries.keySet())) {
            if (!leases.containsKey(key) && test.test(key)) {
                remove(key);
            }
        }
    }

    synchronized void removeLeased(Predicate<String> test) {
        leases.keySet().stream().filter(test).forEach(this::remove);
    }

    synchronized void remove(String key) {
        Entry entry = entries.get(key);
        if (entry != null) {
            remove(entry);
        }
    }

    /** Chooses entries that take at least so many bytes, or as many as can go. {@code coming} will replace their copies. */
    @GuardedBy("this")
    private List<Entry> victimsFor(long bytes, List<StoredObject> coming) {
        Set<Entry> victims = new LinkedHashSet<>();
        Map<String, List<Lease>> held = leases;
        List<Predicate<String>> tiers = List.of(
                key -> !held.containsKey(key),
                key -> held.getOrDefault(key, List.of()).stream().noneMatch(lease -> lease.isFirm),
                key -> coming.stream().anyMatch(object -> object.key().equals(key) && !matches(key, object)));
        long left = bytes;
        for (Predicate<String> mayGo : tiers) {
            for (Iterator<Entry> all = entries.values().iterator(); left > 0 && all.hasNext(); ) {
                Entry entry = all.next();
                if (!entry.isForScans && mayGo.test(entry.copy.object().key()) && victims.add(entry)) {
                    left -= entry.copy.object().size();
                }
            }
        }
        return List.copyOf(victims);
    }

    private synchronized void add(Entry entry) {
        entries.put(entry.copy.object().key(), entry);
        usedBytes += entry.copy.object().size();
    }

    private synchronized void evict(Entry entry) {
        remove(entry);
        counts.add(BucketCounts.Count.EVICTIONS, 1);
    }

    private synchronized void remove(Entry entry) {
        if (entries.remove(entry.copy.object().key(), entry)) {
            folder.delete(entry.copy);
            usedBytes -= entry.copy.object().size();
        }
    }

    private synchronized void endReservation(Lease lease) {
        usedBytes -= lease.reserved;
        reservedBytes -= lease.reserved;
        lease.reserved = 0;
    }
}
