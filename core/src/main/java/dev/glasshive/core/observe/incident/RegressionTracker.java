package dev.glasshive.core.observe.incident;

import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.Subject;
import dev.glasshive.core.observe.history.Activity;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.metrics.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the models whose requests come to harm, and follows each until it has recovered. It is used by one thread. */
final class RegressionTracker {
    /** The most histories that one scan reads. Those with the most suspicious requests come first. */
    private static final int MAX_READS = 64;

    private static final int MAX_REGRESSIONS = 1000;
    private static final long STUCK_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** After this long, the quicker past has left the history, and the present latency is the usual one. */
    private static final int HISTORY_SECONDS = 3600;

    /** The reports judge a model by the limit of its last regression for as long as their default window shows it. */
    private static final int LIMIT_KEPT_SECONDS = 300;

    /** So soon after its onset, slowness that has not lasted yet may still do so. */
    private static final int UNDECIDED_SECONDS = 7;

    private final DiagnosisService diagnoses;
    private final Function<ModelStats, List<ModelStats.Span>> earlierRuns;
    private final Clock clock;
    private final Map<ModelStats, Regression> ongoing = new LinkedHashMap<>();

    /** The regressions of the last hour, oldest first. They are no part of a model's usual figures. */
    private final Map<ModelStats, List<Period>> ended = new HashMap<>();

    private final Set<ModelStats> undecided = new HashSet<>();
    private final Set<ModelStats> queued = new HashSet<>();

    private record Period(int first, int last) {}

    RegressionTracker(
            DiagnosisService diagnoses, Function<ModelStats, List<ModelStats.Span>> earlierRuns, Clock clock) {
        this.earlierRuns = earlierRuns;
        this.diagnoses = diagnoses;
        this.clock = clock;
    }

    Collection<Regression> ongoing() {
        return ongoing.values();
    }

    boolean covers(ModelStats stats) {
        return ongoing.containsKey(stats);
    }

    /** Takes what has happened since the last scan. */
    void update(Map<ModelStats, Activity> active, int now) {
        ongoing.values().forEach(regression -> {
            Activity activity = active.get(regression.stats);
            if (activity != null) {
                regression.harm.add(activity.affected(), activity.requests(), now);
            }
        });
        checkQueues(active, now);
        ongoing.values().removeIf(regression -> end(regression, now));
        forgetOld(now);
        Set<ModelStats> suspects = new LinkedHashSet<>(undecided);
        undecided.clear();
        active.entrySet().stream()
                .filter(entry -> entry.getValue().suspicious() > 0
                        && entry.getValue().suspiciousInAll() >= Onset.MIN_AFFECTED
                        && !covers(entry.getKey()))
                .sorted(Comparator.comparingInt(entry -> -entry.getValue().suspicious()))
                .limit(MAX_READS)
                .forEach(entry -> suspects.add(entry.getKey()));
        suspects.stream().filter(stats -> !covers(stats)).forEach(stats -> examine(stats, now));
    }

    private void examine(ModelStats stats, int now) {
        List<Period> earlier = ended.getOrDefault(stats, List.of());
        ModelStats.Reading reading = stats.readForDetector();
        List<ModelStats.Span> beforeRestart = earlierRuns.apply(stats);
        Onset.History history = new Onset.History(
                Stream.concat(beforeRestart.stream(), reading.spans().stream())
                        .filter(span -> earlier.stream()
                                .noneMatch(period ->
                                        span.lastSecond() >= period.first && span.firstSecond() <= period.last))
                        .toList(),
                stats.objective(),
                earlier.isEmpty() ? 0 : earlier.get(earlier.size() - 1).last,
                stats.lastReleaseSecond(),
                now);
        stats.suspectAbove(Onset.harmlessNanos(history));
        Onset.find(history).ifPresent(onset -> {
            if (onset.lasting()) {
                stats.setUnusualNanos(onset.limitNanos());
                // Between the share that began it and the usual one, so that neither noise ends it nor keeps it going.
                double accepted = stats.objective().isSet() && onset.limitNanos() == 0
                        ? onset.usualShare()
                        : 2 * onset.usualShare();
                HarmTracker harm = new HarmTracker(onset.second(), onset.affected(), accepted, now);
                harm.expectAgain(reading.affectedSinceScan());
                begin(new Regression(stats, harm, onset.limitNanos() > 0));
            } else if (now - onset.second() <= UNDECIDED_SECONDS) {
                undecided.add(stats);
            }
        });
    }

    /** Requests that wait behind a run or a load that does not end are in no history, so the queues are read too. */
    private void checkQueues(Map<ModelStats, Activity> active, int now) {
        active.forEach((stats, activity) -> {
            if (activity.hadLongQueue()) {
                queued.add(stats);
            }
        });
        queued.removeIf(stats -> {
            ModelEntry model = diagnoses.lookUp(stats.key()).map(Subject::model).orElse(null);
            int depth = model == null ? 0 : model.queueDepth();
            Activity activity = active.get(stats);
            if (model != null
                    && depth >= Onset.MIN_AFFECTED
                    && (activity == null || activity.requests() == activity.affected())) {
                long waited = model.oldestWaitNanos(clock.nanoTime());
                Regression known = ongoing.get(stats);
                if (known != null) {
                    known.harm.prolong(now);
                    known.waiting = depth;
                } else if (waited >= STUCK_NANOS) {
                    int since = now - (int) TimeUnit.NANOSECONDS.toSeconds(waited);
                    Regression stuck = new Regression(stats, new HarmTracker(since, 0, 0.02, now), false);
                    stuck.waiting = depth;
                    begin(stuck);
                }
            }
            return depth < ModelMetrics.LONG_QUEUE;
        });
    }

    private void begin(Regression regression) {
        if (ongoing.size() < MAX_REGRESSIONS) {
            ongoing.put(regression.stats, regression);
        }
    }

    /** Returns whether the regression has ended. */
    private boolean end(Regression regression, int now) {
        HarmTracker harm = regression.harm;
        if (regression.againstPast && now - harm.since() >= HISTORY_SECONDS) {
            regression.stats.setUnusualNanos(0);
            return true;
        }
        boolean stopped = regression.superseded || harm.hasStopped(now);
        if (stopped) {
            ended.computeIfAbsent(regression.stats, unused -> new ArrayList<>())
                    .add(new Period(harm.since(), harm.lastHarm()));
        }
        return stopped;
    }

    private void forgetOld(int now) {
        ended.entrySet().removeIf(entry -> {
            List<Period> periods = entry.getValue();
            if (!covers(entry.getKey()) && now - periods.get(periods.size() - 1).last >= LIMIT_KEPT_SECONDS) {
                entry.getKey().setUnusualNanos(0);
            }
            periods.removeIf(period -> now - period.last >= HISTORY_SECONDS);
            return periods.isEmpty();
        });
    }
}
