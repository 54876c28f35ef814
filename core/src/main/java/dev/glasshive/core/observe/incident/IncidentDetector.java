package dev.glasshive.core.observe.incident;

import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.ClusterModelStats;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.Findings;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.NeighbourCheck;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.diagnosis.Subject;
import dev.glasshive.core.observe.history.Activity;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.UnknownNames;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Scans the histories of the models that have had traffic, on a thread of its own, and keeps the list of incidents. Each
 * node of a cluster scans the requests that it has taken, and asks the others only for the causes.
 */
public final class IncidentDetector implements AutoCloseable {
    static final Duration PERIOD = Duration.ofMillis(2500);

    private static final Logger LOG = LoggerFactory.getLogger(IncidentDetector.class);

    /** The most regressions that one scan diagnoses. Those that have waited longest come first. */
    private static final int MAX_DIAGNOSES = 32;

    private static final int YOUNG_SECONDS = 60;
    private static final int REFRESH_SECONDS = 10;
    private static final long PEER_WAIT_MILLIS = 1000;
    private static final Duration SINCE_RELOAD = Duration.ofSeconds(3);

    /** A median that has risen less than so many times can be the effect of sharing the cores. */
    private static final double MILD_FACTOR = 4;

    private final HistoryBudget budget;
    private final UnknownNames unknownNames;
    private final DiagnosisService diagnoses;
    private final PeerQuery peers;
    private final IncidentLog log;
    private final RecentLoad load = new RecentLoad();
    private final RegressionTracker regressions;
    private final IncidentTracker incidents;
    private final UnknownNameIncidents unknown;
    private final ExecutorService thread = Threads.pool("incidents", 1);

    /** Keeps the thread's backlog to one scan. */
    private final AtomicBoolean scanDue = new AtomicBoolean();

    private final Timers.Alarm scans;

    public IncidentDetector(
            ServerSettings settings,
            Catalog catalog,
            Telemetry telemetry,
            IncidentLog log,
            DiagnosisService diagnoses,
            PeerQuery peers,
            long capacityBytes,
            Timers timers) {
        this.budget = telemetry.historyBudget();
        this.unknownNames = telemetry.requests().unknownNames();
        this.diagnoses = diagnoses;
        this.peers = peers;
        this.log = log;
        regressions = new RegressionTracker(diagnoses, diagnoses::spansOfReplacedVersions, timers);
        CulpritFinder finder = new CulpritFinder(diagnoses, regressions, load);
        incidents = new IncidentTracker(
                finder,
                new SharedCauses(
                        catalog,
                        finder,
                        diagnoses,
                        capacityBytes,
                        settings.frameworks().quotas()));
        unknown = new UnknownNameIncidents(unknownNames, diagnoses);
        scans = timers.every(PERIOD.toNanos(), Runnable::run, this::requestScan);
    }

    /** Returns what this node has found in a window that ends now. */
    public Findings findings(Duration window) {
        int from = budget.windowStart(window);
        return new Findings(
                log.since(budget.timeOf(from)),
                unknownNames.since(from).stream()
                        .map(entry -> new Findings.UnknownName(entry.name(), entry.version(), entry.requests()))
                        .toList());
    }

    /** Completes when the scans that are due have ended. */
    public CompletableFuture<?> settled() {
        return CompletableFuture.runAsync(() -> {}, thread);
    }

    @Override
    public void close() {
        scans.cancel();
        thread.shutdown();
    }

    private void requestScan() {
        if (!scanDue.getAndSet(true)) {
            thread.execute(() -> {
                scanDue.set(false);
                try {
                    scan();
                } catch (RuntimeException e) {
                    LOG.warn("a scan for incidents failed", e);
                }
            });
        }
    }

    private void scan() {
        int now = budget.currentSecond();
        Map<ModelStats, Activity> active = new HashMap<>();
        budget.drainActivity(active::put);
        load.update(active, now);
        regressions.update(active, now);
        diagnose(now);
        List<Incident> ongoing = new ArrayList<>();
        List<Incident> ended = new ArrayList<>();
        for (OpenIncident incident : incidents.update(active, now)) {
            toIncident(incident).ifPresent(last -> ended.add(last.endedAt(budget.timeOf(incident.lastHarm))));
        }
        incidents.open().forEach(incident -> toIncident(incident).ifPresent(ongoing::add));
        unknown.update(now, ongoing, ended);
        log.update(ongoing, ended);
    }

    private Optional<Incident> toIncident(OpenIncident incident) {
        return Optional.ofNullable(incident.cause)
                .map(cause -> incident.toIncident(cause, budget.timeOf(incident.since)));
    }

    /** Asks the peers about all regressions at once, so that a silent peer delays the scan only once. */
    private void diagnose(int now) {
        Map<Regression, CompletableFuture<PeerQuery.Answers<NodeModelStats>>> asked = new LinkedHashMap<>();
        regressions.ongoing().stream()
                .filter(regression -> needsDiagnosis(regression, now))
                .sorted(Comparator.comparingInt(regression -> regression.diagnosedSecond))
                .limit(MAX_DIAGNOSES)
                .forEach(regression -> asked.put(
                        regression,
                        peers.modelStats(regression.stats.key(), windowOf(regression, now))
                                .completeOnTimeout(
                                        new PeerQuery.Answers<>(Map.of(), List.of()),
                                        PEER_WAIT_MILLIS,
                                        TimeUnit.MILLISECONDS)));
        asked.forEach((regression, answers) -> diagnoses
                .lookUp(regression.stats.key())
                .ifPresent(
                        subject -> diagnose(regression, subject, answers.join().byNode(), now)));
    }

    private void diagnose(Regression regression, Subject subject, Map<String, NodeModelStats> answers, int now) {
        Duration window = windowOf(regression, now);
        ClusterModelStats stats = diagnoses.merge(subject, window, answers);
        Diagnosis diagnosis = diagnoses.explain(
                subject, window, stats, () -> NeighbourCheck.culprit(subject.model(), load::slotSeconds));
        regression.diagnosedSecond = now;
        if (regression.symptom != null && hasBeenWithdrawn(regression.symptom, subject, now)) {
            regression.superseded = true;
            return;
        }
        // The figures from before a change leave the history after an hour, and the change stays the cause.
        boolean keepsChange = regression.symptom != null
                && isChange(regression.symptom)
                && now - regression.harm.since() > YOUNG_SECONDS;
        diagnosis.causes().stream()
                .findFirst()
                .filter(cause -> !keepsChange || isChange(cause))
                .ifPresent(cause -> {
                    WindowStats during = stats.recent().now();
                    regression.symptom = cause;
                    regression.crashesWorkers =
                            during.requests(Outcome.WORKER_LOST) + during.requests(Outcome.QUARANTINED) > 0;
                    regression.mild = isMild(stats.recent());
                    if (cause.isAnyOf(Cause.Kind.WORKER_CRASHES, Cause.Kind.SLOW_LOAD) && !regression.crashesWorkers) {
                        diagnoseSinceReload(regression, subject, stats.recent(), now);
                    }
                });
    }

    /** A victim of a crash can have a fault of its own too. That shows as harm that goes on once it has a worker again. */
    private void diagnoseSinceReload(Regression regression, Subject subject, ModelStats.Snapshot recent, int now) {
        int lastWait = recent.spans().stream()
                .filter(span -> span.stats().count(ModelOccurrence.COLD_REQUEST) > 0)
                .mapToInt(ModelStats.Span::lastSecond)
                .max()
                .orElse(now);
        if (regression.harm.lastHarm() - lastWait <= SINCE_RELOAD.toSeconds()) {
            return;
        }
        ClusterModelStats latest = diagnoses.merge(subject, SINCE_RELOAD, Map.of());
        diagnoses.explain(subject, SINCE_RELOAD, latest, Optional::empty).causes().stream()
                .findFirst()
                .filter(cause -> cause.kind() == Cause.Kind.COMPUTE || !cause.mayComeFromOthers())
                .ifPresent(own -> {
                    regression.symptom = own;
                    regression.mild = isMild(latest.recent());
                });
    }

    /** Whether the version that brought the fault has stopped getting requests, while others still get some. */
    private static boolean hasBeenWithdrawn(Cause cause, Subject subject, int now) {
        if (cause.version() == null) {
            return false;
        }
        List<VersionHistory> called = subject.stats().snapshot(now - REFRESH_SECONDS).versions().stream()
                .filter(version -> version.now().requests() > 0)
                .toList();
        return !called.isEmpty()
                && called.stream()
                        .noneMatch(version -> version.version().equals(cause.version())
                                && (version.model().isEmpty() || cause.models().contains(version.model())));
    }

    private static boolean isMild(ModelStats.Snapshot recent) {
        return recent.now().requests(Outcome.OK) > 0
                && recent.before().warmRequests() > 0
                && recent.now().warmQuantileSeconds(0.5)
                        < MILD_FACTOR * recent.before().warmQuantileSeconds(0.5) + 0.01;
    }

    private static boolean needsDiagnosis(Regression regression, int now) {
        boolean due =
                now - regression.harm.since() <= YOUNG_SECONDS || now - regression.diagnosedSecond >= REFRESH_SECONDS;
        return regression.symptom == null || (due && regression.harm.lastHarm() > regression.diagnosedSecond);
    }

    private static boolean isChange(Cause cause) {
        return cause.version() != null || cause.kind() == Cause.Kind.TRAFFIC_SURGE;
    }

    private static Duration windowOf(Regression regression, int now) {
        return Duration.ofSeconds(
                Math.max(1, Math.min(HistoryBudget.IN_MEMORY.toSeconds(), now - regression.harm.since())));
    }
}
