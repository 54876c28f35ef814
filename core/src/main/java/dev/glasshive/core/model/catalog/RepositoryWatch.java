package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Backoff;
import dev.glasshive.time.Timers;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Scans the repository now and then, and has the {@link Registrar} follow each model whose files have changed and then
 * stayed the same for one more scan. It polls, because change events do not cross network file systems.
 */
public final class RepositoryWatch implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RepositoryWatch.class);
    private static final int UPDATES_AT_ONCE = 8;
    /** The pause after a scan is at least this many times its duration, so scanning takes a twentieth of a core at most. */
    private static final int PAUSE_IN_SCANS = 20;

    private final Registrar registrar;
    private final Repository repository;
    private final Catalog catalog;
    private final Timers timers;
    private final Executor threads;
    private final long intervalNanos;
    private volatile String fault = "";

    @GuardedBy("this")
    private final Map<String, Track> tracks = new HashMap<>();

    /** At most one for each track. */
    @GuardedBy("this")
    private final Deque<ScanResult> due = new ArrayDeque<>();

    @GuardedBy("this")
    private int updating;

    @GuardedBy("this")
    private Timers.@Nullable Alarm nextScan;

    @GuardedBy("this")
    private boolean closed;

    /** What the scans have shown of one name, as fingerprints of {@link ScanResult}. */
    private static final class Track {
        long lastSeen = ScanResult.NOTHING;
        long followed = ScanResult.NOTHING;
        boolean busy;

        /** Set once an update has failed. */
        @Nullable
        Backoff backoff;

        /** The files as the last failed update left them. A Python model's load may have written some. */
        long afterFailure = ScanResult.NOTHING;

        String lastConflict = "";
    }

    /** With an interval of zero, only {@link #open} scans. */
    public RepositoryWatch(
            Registrar registrar,
            Repository repository,
            Catalog catalog,
            Duration interval,
            Timers timers,
            Executor threads) {
        this.registrar = registrar;
        this.repository = repository;
        this.catalog = catalog;
        this.timers = timers;
        this.threads = threads;
        this.intervalNanos = interval.toNanos();
    }

    /** Registers the models that are there now. */
    public synchronized void open() throws IOException {
        Collection<ScanResult> scans = repository.scan(name -> false, name -> List.of());
        Set<String> leftOut = registrar.open(scans);
        report(repository.source().fault());
        if (intervalNanos == 0) {
            return;
        }
        for (ScanResult scan : scans) {
            Track track = new Track();
            track.lastSeen = scan.fingerprint();
            track.followed = leftOut.contains(scan.name()) ? ScanResult.NOTHING : track.lastSeen;
            tracks.put(scan.name(), track);
        }
        scanLater(0);
    }

    public RepositorySource source() {
        return repository.source();
    }

    /** Why the repository could not be read at the last scan; empty if it could. */
    public String fault() {
        return fault;
    }

    @Override
    public synchronized void close() {
        closed = true;
        due.clear();
        Optional.ofNullable(nextScan).ifPresent(Timers.Alarm::cancel);
    }

    private synchronized void scanLater(long scanNanos) {
        if (!closed) {
            nextScan = timers.after(
                    Math.max(intervalNanos, PAUSE_IN_SCANS * scanNanos), () -> threads.execute(this::scanAll));
        }
    }

    private void scanAll() {
        OptionalLong start = OptionalLong.empty();
        try {
            repository.source().refresh();
            // The wait for a remote store takes no core, and a slow failure must not put off the next attempt.
            start = OptionalLong.of(timers.nanoTime());
            Collection<ScanResult> scans = repository.scan(catalog::has, catalog::dataFilesOf);
            report(scans.stream()
                    .flatMap(scan -> scan.fault().stream())
                    .findFirst()
                    .orElseGet(repository.source()::fault));
            compare(scans);
        } catch (IOException e) {
            report(Failures.describe(e));
        } catch (RuntimeException e) {
            LOG.error("a scan of the repository failed in an unforeseen way", e);
        } finally {
            // A file system that hung for an hour should not go unwatched for a day.
            long now = timers.nanoTime();
            scanLater(Math.min(now - start.orElse(now), TimeUnit.SECONDS.toNanos(3)));
        }
    }

    private void report(String now) {
        if (fault.isEmpty() && !now.isEmpty()) {
            LOG.error("the repository cannot be read, so its models stay as they are: {}", now);
        } else if (now.isEmpty() && !fault.isEmpty()) {
            LOG.info("the repository can be read again");
            catalog.forEach(version -> version.apply(new VersionEvent.CauseGone()));
        }
        fault = now;
    }

    private synchronized void compare(Collection<ScanResult> scans) {
        Set<String> missing = new HashSet<>(tracks.keySet());
        // A load call can register a model that comes and goes between two scans.
        missing.addAll(catalog.models.keySet());
        for (ScanResult scan : scans) {
            missing.remove(scan.name());
            if (scan.fault().isEmpty()) {
                consider(scan);
            }
        }
        missing.forEach(name -> consider(ScanResult.ofNothing(name)));
        startUpdates();
    }

    @GuardedBy("this")
    private void consider(ScanResult scan) {
        Track track = tracks.computeIfAbsent(scan.name(), name -> new Track());
        long fingerprint = scan.fingerprint();
        if (track.lastSeen != fingerprint) {
            track.lastSeen = fingerprint;
            track.followed = ScanResult.NOTHING;
            if (fingerprint != track.afterFailure && !track.busy) {
                track.backoff = null;
            }
        } else if (track.followed != fingerprint
                && !track.busy
                && (track.backoff == null || track.backoff.isOver(timers.nanoTime()))) {
            track.busy = true;
            due.add(scan);
        }
    }

    @GuardedBy("this")
    private void startUpdates() {
        while (updating < UPDATES_AT_ONCE && !due.isEmpty()) {
            ScanResult next = due.remove();
            updating++;
            registrar
                    .follow(next)
                    .whenCompleteAsync(
                            (done, failure) ->
                                    ended(next, failure, failure == null ? next.fingerprint() : rescan(next)),
                            threads);
        }
    }

    private long rescan(ScanResult scan) {
        try {
            return repository.rescan(scan, catalog.dataFilesOf(scan.name())).fingerprint();
        } catch (IOException | RuntimeException e) {
            // The next scan reports it.
            return scan.fingerprint();
        }
    }

    private synchronized void ended(ScanResult scan, @Nullable Throwable failure, long fingerprintNow) {
        Track track = requireNonNull(tracks.get(scan.name()));
        track.busy = false;
        updating--;
        Refusal refusal = failure == null ? null : Refusal.of(failure);
        String conflict = refusal != null && refusal.isConflict() ? refusal.getMessage() : "";
        if (!conflict.isEmpty() && !conflict.equals(track.lastConflict)) {
            LOG.warn("{}", conflict);
        }
        track.lastConflict = conflict;
        if (refusal == null) {
            track.backoff = null;
            if (track.lastSeen == scan.fingerprint() && scan.entries().isEmpty()) {
                tracks.remove(scan.name());
            } else if (track.lastSeen == scan.fingerprint()) {
                track.followed = track.lastSeen;
            }
        } else if (conflict.isEmpty()) {
            // A conflict costs nothing to try again, and should end as soon as its vmodel lets go.
            track.backoff = Backoff.after(track.backoff, timers.nanoTime());
            track.afterFailure = fingerprintNow;
        }
        startUpdates();
    }
}
