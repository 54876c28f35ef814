package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Backoff;
import dev.glasshive.common.Failures;
import dev.glasshive.common.Timers;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.Refusal;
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
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks at the repository now and then, and has the {@link Registrar} follow each model whose files have changed and
 * then stayed as they are for one look. It polls, because change events do not cross network file systems.
 */
public final class RepositoryWatch implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RepositoryWatch.class);
    private static final int UPDATES_AT_ONCE = 8;
    /** Looking takes at most one part in so many of a core. */
    private static final int LEAST_PERIOD_IN_LOOKS = 20;

    private final Registrar registrar;
    private final Timers timers;
    private final long intervalNanos;
    private volatile String fault = "";

    // Guarded by this object's lock.
    private final Map<String, Track> tracks = new HashMap<>();
    /** At most one for each track. */
    private final Deque<ScanResult> due = new ArrayDeque<>();

    private int updating;
    private Timers.@Nullable Alarm nextLook;
    private boolean closed;

    /** What has been seen of one name. Fingerprints are those of {@link ScanResult}. */
    private static final class Track {
        long lastSeen = ScanResult.NOTHING;
        long followed = ScanResult.NOTHING;
        boolean busy;
        /** Since an update has failed. */
        @Nullable
        Backoff pause;

        String lastConflict = "";
    }

    /** With an interval of zero, only {@link #open} looks. */
    public RepositoryWatch(Registrar registrar, Duration interval) {
        this.registrar = registrar;
        this.timers = registrar.hosting.timers();
        this.intervalNanos = interval.toNanos();
        registrar.hosting.telemetry().models().watchRepository(() -> fault.isEmpty());
    }

    /** Registers the models that are there now. */
    public synchronized void open(ModelRegistrations enrolments) throws IOException {
        Collection<ScanResult> sightings = registrar.repository.look(name -> false, name -> List.of());
        Set<String> leftOut = registrar.open(sightings, enrolments);
        if (intervalNanos == 0) {
            return;
        }
        for (ScanResult sighting : sightings) {
            Track track = new Track();
            track.lastSeen = sighting.fingerprint();
            track.followed = leftOut.contains(sighting.name()) ? ScanResult.NOTHING : track.lastSeen;
            tracks.put(sighting.name(), track);
        }
        lookLater(0);
    }

    /** Why the repository could not be read at the last look; empty if it could. */
    public String fault() {
        return fault;
    }

    @Override
    public synchronized void close() {
        closed = true;
        due.clear();
        Optional.ofNullable(nextLook).ifPresent(Timers.Alarm::cancel);
    }

    private synchronized void lookLater(long lookNanos) {
        if (!closed) {
            nextLook = timers.after(
                    Math.max(intervalNanos, LEAST_PERIOD_IN_LOOKS * lookNanos),
                    () -> registrar.threads.execute(this::look));
        }
    }

    private void look() {
        long start = timers.nanoTime();
        try {
            Collection<ScanResult> sightings =
                    registrar.repository.look(registrar.catalog::has, registrar.catalog::dataFilesOf);
            report(sightings.stream()
                    .flatMap(sighting -> sighting.fault().stream())
                    .findFirst()
                    .orElse(""));
            compare(sightings);
        } catch (IOException e) {
            report(Failures.describe(e));
        } catch (RuntimeException e) {
            LOG.error("a look at the repository failed in an unforeseen way", e);
        } finally {
            // A file system that hung for an hour should not go unwatched for a day.
            lookLater(Math.min(timers.nanoTime() - start, TimeUnit.SECONDS.toNanos(3)));
        }
    }

    private void report(String now) {
        if (fault.isEmpty() && !now.isEmpty()) {
            LOG.error("the repository cannot be read, so its models stay as they are: {}", now);
        } else if (now.isEmpty() && !fault.isEmpty()) {
            LOG.info("the repository can be read again");
            registrar.catalog.forEach(ModelVersion::forgive);
        }
        fault = now;
    }

    private synchronized void compare(Collection<ScanResult> sightings) {
        Set<String> missing = new HashSet<>(tracks.keySet());
        // A load call can register a model that comes and goes between two looks.
        missing.addAll(registrar.catalog.models.keySet());
        for (ScanResult sighting : sightings) {
            missing.remove(sighting.name());
            if (sighting.fault().isEmpty()) {
                consider(sighting);
            }
        }
        missing.forEach(name -> consider(ScanResult.ofNothing(name)));
        startUpdates();
    }

    private void consider(ScanResult sighting) {
        Track track = tracks.computeIfAbsent(sighting.name(), name -> new Track());
        long fingerprint = sighting.fingerprint();
        if (track.lastSeen != fingerprint) {
            track.lastSeen = fingerprint;
            track.followed = ScanResult.NOTHING;
            track.pause = null;
        } else if (track.followed != fingerprint
                && !track.busy
                && (track.pause == null || track.pause.isOver(timers.nanoTime()))) {
            track.busy = true;
            due.add(sighting);
        }
    }

    private void startUpdates() {
        while (updating < UPDATES_AT_ONCE && !due.isEmpty()) {
            ScanResult next = due.remove();
            updating++;
            registrar.follow(next).whenCompleteAsync((done, failure) -> ended(next, failure), registrar.threads);
        }
    }

    private synchronized void ended(ScanResult sighting, @Nullable Throwable failure) {
        Track track = requireNonNull(tracks.get(sighting.name()));
        track.busy = false;
        updating--;
        Refusal refusal = failure == null ? null : Refusal.of(failure);
        String conflict = refusal != null && refusal.isConflict() ? refusal.getMessage() : "";
        if (!conflict.isEmpty() && !conflict.equals(track.lastConflict)) {
            LOG.warn("{}", conflict);
        }
        track.lastConflict = conflict;
        if (track.lastSeen == sighting.fingerprint()) {
            if (refusal == null && sighting.entries().isEmpty()) {
                tracks.remove(sighting.name());
            } else if (refusal == null) {
                track.followed = track.lastSeen;
            } else if (conflict.isEmpty()) {
                // A conflict costs nothing to try again, and should end as soon as its vmodel lets go.
                track.pause = Backoff.after(track.pause, timers.nanoTime());
            }
        }
        startUpdates();
    }
}
