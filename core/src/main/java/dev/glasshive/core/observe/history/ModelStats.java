package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.Objective;
import dev.glasshive.core.observe.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The statistics of one model or vmodel, over all the versions that it has had: totals since the server started, and
 * details for the last hour. Nothing is allocated until the model is used, because most models of a large repository
 * never are.
 */
public final class ModelStats {
    private static final long[] NO_REQUESTS = {};
    private static final double[] NO_SECONDS = {};

    /** No quicker request can be part of an incident of a model without an objective. */
    private static final long LEAST_SUSPICIOUS_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /** A model that is called so long after its eviction was rightly evicted. */
    private static final int RECENT_EVICTION_SECONDS = 300;

    /** Models that were idle when their worker died are reloaded one by one, long after the incident. */
    private static final int RECENT_CRASH_SECONDS = 15;

    /** The next in the budget's list of histories with new activity. */
    @Nullable
    ModelStats nextActive;

    private final HistoryBudget budget;
    private final HistoryKey key;

    private volatile Objective objective = Objective.NONE;

    @GuardedBy("this")
    private long[] requests = NO_REQUESTS;

    @GuardedBy("this")
    private double[] stageSeconds = NO_SECONDS;

    @GuardedBy("this")
    private @Nullable Details details;

    /** While this is null, a wait for a load counts as a wait for the first load. */
    @GuardedBy("this")
    private @Nullable Disruption lastDisruption;

    @GuardedBy("this")
    private int disruptedSecond;

    @GuardedBy("this")
    private int lastRequestSecond = Integer.MIN_VALUE;

    @GuardedBy("this")
    private boolean awaitsReload;

    @GuardedBy("this")
    private boolean listedAsActive;

    @GuardedBy("this")
    private boolean closed;

    /** What is kept only of a model that has been used in the last hour. */
    private static final class Details {
        final RecentWindow recent = new RecentWindow();
        final VersionWindows versions = new VersionWindows(recent);
        final Activity activity = new Activity();
        long suspiciousNanos = LEAST_SUSPICIOUS_NANOS;
        long unusualNanos;

        /** The number of its windows that the budget has been told of. */
        int budgeted;
    }

    /** The statistics of a range of seconds, both ends included. */
    public record Span(int firstSecond, int lastSecond, WindowStats stats) {
        public int seconds() {
            return lastSecond - firstSecond + 1;
        }
    }

    /**
     * A copy of the model's last hour.
     *
     * @param now the window that was asked for
     * @param before the rest of the hour
     * @param spans the whole hour, oldest first
     * @param versions in the order of their first requests
     */
    public record Snapshot(
            WindowStats now,
            WindowStats before,
            List<RequestSamples.Slow> slow,
            List<RequestSamples.Failed> failed,
            List<Span> spans,
            List<VersionHistory> versions) {}

    public ModelStats(HistoryBudget budget, HistoryKey key) {
        this.budget = budget;
        this.key = key;
    }

    public HistoryKey key() {
        return key;
    }

    public Objective objective() {
        return objective;
    }

    public void setObjective(Objective expected) {
        objective = expected;
    }

    public synchronized long requests(Outcome outcome) {
        return requests.length == 0 ? 0 : requests[outcome.ordinal()];
    }

    public synchronized double secondsIn(Stage stage) {
        return stageSeconds.length == 0 ? 0 : stageSeconds[stage.ordinal()];
    }

    /** Records a request in a vmodel's history, and judges it as the model that answered it does. */
    public void addThrough(ModelStats model, CompletedRequest request, String label) {
        Objective expected = model.objective;
        Disruption disruption = model.lastDisruption();
        synchronized (this) {
            objective = expected;
            lastDisruption = disruption;
            add(request, label);
        }
    }

    /** Records a request to the version with this label. Returns whether it counts as slower than the objective. */
    public synchronized boolean add(CompletedRequest request, String label) {
        if (requests.length == 0) {
            requests = new long[Outcome.values().length];
            stageSeconds = new double[Stage.ALL.size()];
        }
        Timeline timeline = request.timeline();
        requests[request.outcome().ordinal()]++;
        for (int i = 0; i < stageSeconds.length; i++) {
            stageSeconds[i] += timeline.nanosIn(Stage.ALL.get(i)) * 1e-9;
        }
        Details own = details();
        int second = budget.secondOf(timeline.endNanos());
        boolean firstLoad = lastDisruption == null;
        boolean timed = isTimed(request) && !(firstLoad && timeline.hasEntered(Stage.LOAD_WAIT));
        boolean late = timed && isLate(timeline, own);
        ModelOccurrence lateness = late ? latenessOf(request) : null;
        RecentWindow ofVersion = own.versions.windowOf(label, second);
        if (ofVersion != own.recent) {
            // A new version is compared with the last one, which may have been far quicker than any incident's limit.
            own.suspiciousNanos = ofVersion.isEmpty() ? LEAST_SUSPICIOUS_NANOS : own.suspiciousNanos;
            ofVersion.add(second, request, firstLoad, lateness, budget);
        }
        own.recent.add(second, request, firstLoad, lateness, budget);
        lastRequestSecond = second;
        countActivity(request, timed, late, own);
        return late && objective.latency().isPresent();
    }

    /** Records the time for which a run held a compute slot, even if its requests expired before it ended. */
    public synchronized void addRun(long endNanos, long nanos) {
        details().recent.addRun(budget.secondOf(endNanos), nanos, budget);
        details().activity.slotNanos += nanos;
        markActive();
    }

    public synchronized void add(ModelOccurrence occurrence) {
        details().recent.add(budget.currentSecond(), occurrence, budget);
        if (occurrence == ModelOccurrence.LOAD && awaitsReload) {
            details().recent.add(budget.currentSecond(), ModelOccurrence.RELOAD, budget);
            awaitsReload = false;
        }
    }

    /** Notes why the model has left memory, here or on another node. The node on which that happened also counts it. */
    public synchronized void disturb(Disruption disruption) {
        lastDisruption = disruption;
        disruptedSecond = budget.currentSecond();
        awaitsReload = disruption != Disruption.CRASH;
    }

    /** Starts new figures for a version whose files have changed. */
    public synchronized void replaceVersion(String label) {
        budget.marks()
                .add(
                        Mark.Kind.VERSION,
                        key.name(),
                        "Version " + label + " of " + Text.quote(key.name()) + " got new files.");
        if (details != null) {
            details.versions.replace(label);
        }
    }

    /** Has the incident detector watch the model's queue, although no request may end. */
    public synchronized void noteLongQueue() {
        details().activity.longQueue = true;
        markActive();
    }

    @GuardedBy("this")
    private void markActive() {
        if (!listedAsActive) {
            listedAsActive = true;
            budget.listAsActive(this);
        }
    }

    /** Notes that the incident detector has read this history, and sets the latency past which it must do so again. */
    public synchronized void suspectAbove(long nanos) {
        if (details != null) {
            details.suspiciousNanos = Math.max(LEAST_SUSPICIOUS_NANOS, nanos);
            details.activity.suspicious = 0;
        }
    }

    /** Sets the latency past which a model without an objective is too slow for its own past. 0 removes the limit. */
    public synchronized void setUnusualNanos(long nanos) {
        if (details != null) {
            details.unusualNanos = nanos;
        }
    }

    public synchronized long unusualNanos() {
        return details == null ? 0 : details.unusualNanos;
    }

    /** Judges a window of this model's requests, which may include other nodes'. */
    public Harm harmIn(WindowStats window) {
        return Harm.of(window, objective, unusualNanos());
    }

    public synchronized boolean wasCalledSince(int second) {
        return lastRequestSecond >= second;
    }

    /** When the last request since the server's start ended. */
    public synchronized Optional<Instant> lastUse() {
        return lastRequestSecond == Integer.MIN_VALUE
                ? Optional.empty()
                : Optional.of(budget.timeOf(lastRequestSecond));
    }

    /** Adds the model's history from that second on to {@code stats}. Returns false if the model has no history. */
    public synchronized boolean addTo(WindowStats stats, int from) {
        if (details != null) {
            details.recent.addTo(stats, from, Integer.MAX_VALUE);
        }
        return details != null;
    }

    /** Returns the second in which the newest version was first called, if the history has an earlier version. */
    public synchronized OptionalInt lastReleaseSecond() {
        return details == null ? OptionalInt.empty() : details.versions.lastReleaseSecond();
    }

    /** Returns the last hour, oldest first. */
    public synchronized List<Span> spans() {
        return details == null ? List.of() : details.recent.spans(oldestSecond());
    }

    /** The last hour, and how many of its affected requests have come since the detector took the {@link Activity}. */
    public record Reading(List<Span> spans, int affectedSinceScan) {}

    public synchronized Reading readForDetector() {
        return new Reading(spans(), details == null ? 0 : details.activity.affected);
    }

    public Snapshot snapshot(int fromSecond) {
        return snapshot(fromSecond, "");
    }

    /** As {@link #snapshot(int)}, of the version with this label alone, unless the label is empty. */
    public synchronized Snapshot snapshot(int fromSecond, String label) {
        WindowStats now = new WindowStats();
        WindowStats before = new WindowStats();
        RecentWindow window = details == null ? null : label.isEmpty() ? details.recent : details.versions.find(label);
        if (details == null || window == null) {
            return new Snapshot(now, before, List.of(), List.of(), List.of(), List.of());
        }
        int oldest = oldestSecond();
        window.addTo(now, fromSecond, Integer.MAX_VALUE);
        window.addTo(before, oldest, fromSecond);
        List<Span> spans = window.spans(oldest);
        return new Snapshot(
                now,
                before,
                window.samples.slowSince(fromSecond),
                window.samples.failedSince(fromSecond),
                spans,
                details.versions.read(oldest, fromSecond, window == details.recent ? spans : spans()));
    }

    /** Returns what has been recorded since {@link #takeUnsaved}. */
    public synchronized List<Rollup> unsaved() {
        return details == null ? List.of() : details.versions.unsaved(key);
    }

    public synchronized List<Rollup> takeUnsaved() {
        List<Rollup> rollups = unsaved();
        if (details != null) {
            details.versions.markSaved(budget);
        }
        return rollups;
    }

    /** Returns the other model that this model's requests have mostly waited for lately, if one stands out. */
    public synchronized Optional<String> suspectedNeighbour() {
        return details == null ? Optional.empty() : details.recent.neighbour();
    }

    /** Drops history that is older than an hour, and shrinks the rest to the model's current share of the budget. */
    public synchronized void compact() {
        Details own = details;
        if (own != null) {
            own.versions.compact(budget.currentSecond(), budget);
            boolean kept = own.recent.compact(budget.currentSecond(), budget);
            setBudgeted(own, kept ? 1 + own.versions.ownWindows() : 0);
            details = kept ? own : null;
        }
    }

    /** Gives the model's share of the budget back, once the model has been removed. */
    public synchronized void close() {
        closed = true;
        if (details != null) {
            setBudgeted(details, 0);
        }
    }

    synchronized Activity takeActivity() {
        listedAsActive = false;
        return details == null ? new Activity() : details.activity.take();
    }

    public synchronized @Nullable Disruption lastDisruption() {
        return lastDisruption;
    }

    private int oldestSecond() {
        return budget.currentSecond() - SlotSeries.KEPT_SECONDS;
    }

    /** A request that is given up has been waited for too, unless it was still on its way to the server. */
    private static boolean isTimed(CompletedRequest request) {
        Timeline timeline = request.timeline();
        return request.outcome() == Outcome.OK
                || ((request.outcome() == Outcome.CANCELLED || request.outcome() == Outcome.DEADLINE)
                        && 2 * timeline.nanosIn(Stage.DECODE) <= timeline.totalNanos());
    }

    private @Nullable ModelOccurrence latenessOf(CompletedRequest late) {
        if (late.outcome() == Outcome.DEADLINE) {
            return objective.latency().isPresent() ? ModelOccurrence.EXPIRED_OVER_OBJECTIVE : null;
        }
        return objective.latency().isPresent() ? ModelOccurrence.OVER_OBJECTIVE : ModelOccurrence.UNUSUALLY_SLOW;
    }

    private boolean isLate(Timeline timeline, Details own) {
        Optional<Duration> limit = objective.latency();
        if (limit.isPresent()) {
            return timeline.totalNanos() > limit.get().toNanos();
        }
        return timeline.hasEntered(Stage.LOAD_WAIT)
                || (own.unusualNanos > 0 && timeline.totalNanos() > own.unusualNanos);
    }

    /** {@code timed} is true for a request whose time counts, and that did not wait for a first load. */
    @GuardedBy("this")
    private void countActivity(CompletedRequest request, boolean timed, boolean late, Details own) {
        Activity activity = own.activity;
        Timeline timeline = request.timeline();
        boolean harmed = late || WindowStats.isFailure(request.outcome()) || request.hasNonFiniteOutputs();
        // A request that met its objective has not suffered, whatever it waited for.
        boolean mayHaveSuffered = late || (timed && objective.latency().isEmpty());
        activity.requests++;
        activity.affected += harmed ? 1 : 0;
        if (harmed || (mayHaveSuffered && timeline.totalNanos() > own.suspiciousNanos)) {
            activity.suspicious++;
            activity.suspiciousInAll++;
        }
        activity.crashes += request.outcome() == Outcome.WORKER_LOST ? 1 : 0;
        activity.neighbourWaits += (harmed || mayHaveSuffered) && Activity.isHeldUpByNeighbours(timeline) ? 1 : 0;
        if (late && timeline.hasEntered(Stage.LOAD_WAIT)) {
            int age = budget.secondOf(timeline.endNanos() - timeline.totalNanos()) - disruptedSecond;
            if (age <= (lastDisruption == Disruption.CRASH ? RECENT_CRASH_SECONDS : RECENT_EVICTION_SECONDS)) {
                activity.reloadWaits++;
                activity.disruption = lastDisruption;
            }
        }
        markActive();
    }

    @GuardedBy("this")
    private Details details() {
        if (details == null) {
            details = new Details();
            setBudgeted(details, 1);
        }
        return details;
    }

    @GuardedBy("this")
    private void setBudgeted(Details own, int windows) {
        int counted = closed ? 0 : windows;
        budget.addActiveModels(counted - own.budgeted);
        own.budgeted = counted;
    }
}
