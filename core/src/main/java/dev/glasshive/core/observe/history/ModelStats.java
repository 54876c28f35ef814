package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.observe.Outcome;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The statistics of one model, over all the versions that it has had: totals since the server started, and details for
 * the last hour. Nothing is allocated until the model is used, because most models of a large repository never are.
 */
public final class ModelStats {

    private static final long[] NO_REQUESTS = {};
    private static final double[] NO_SECONDS = {};

    private final HistoryBudget budget;

    @GuardedBy("this")
    private long[] requests = NO_REQUESTS;

    @GuardedBy("this")
    private double[] stageSeconds = NO_SECONDS;

    @GuardedBy("this")
    private @Nullable RecentWindow recent;

    /** The last eviction, loss or reload. While this is null, a wait for a load counts as a wait for the first load. */
    @GuardedBy("this")
    private @Nullable ModelOccurrence lastDisruption;

    @GuardedBy("this")
    private boolean closed;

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
     */
    public record Snapshot(
            WindowStats now,
            WindowStats before,
            List<RequestSamples.Slow> slow,
            List<RequestSamples.Failed> failed,
            List<Span> spans) {}

    public ModelStats(HistoryBudget budget) {
        this.budget = budget;
    }

    public synchronized long requests(Outcome outcome) {
        return requests.length == 0 ? 0 : requests[outcome.ordinal()];
    }

    public synchronized double secondsIn(Stage stage) {
        return stageSeconds.length == 0 ? 0 : stageSeconds[stage.ordinal()];
    }

    public synchronized void add(CompletedRequest request) {
        if (requests.length == 0) {
            requests = new long[Outcome.values().length];
            stageSeconds = new double[Stage.ALL.size()];
        }
        requests[request.outcome().ordinal()]++;
        for (int i = 0; i < stageSeconds.length; i++) {
            stageSeconds[i] += request.timeline().nanosIn(Stage.ALL.get(i)) * 1e-9;
        }
        recent().add(budget.secondOf(request.timeline().endNanos()), request, lastDisruption == null, budget);
    }

    /** Records the time for which a run held a compute slot, even if its requests expired before it ended. */
    public synchronized void addRun(long endNanos, long nanos) {
        recent().addRun(budget.secondOf(endNanos), nanos, budget);
    }

    public synchronized void add(ModelOccurrence occurrence) {
        recent().add(budget.currentSecond(), occurrence, budget);
        if (occurrence == ModelOccurrence.EVICTION || occurrence == ModelOccurrence.LOSS) {
            lastDisruption = occurrence;
        } else if (occurrence == ModelOccurrence.LOAD && lastDisruption == ModelOccurrence.EVICTION) {
            recent().add(budget.currentSecond(), ModelOccurrence.RELOAD, budget);
            lastDisruption = ModelOccurrence.RELOAD;
        }
    }

    /** Notes an eviction or a loss on another node without counting it, because that node counts it. */
    public synchronized void disturb(ModelOccurrence occurrence) {
        lastDisruption = occurrence;
    }

    /** Adds the model's history from that second on to {@code stats}. Returns false if the model has no history. */
    public synchronized boolean addTo(WindowStats stats, int from) {
        if (recent != null) {
            recent.addTo(stats, from, Integer.MAX_VALUE);
        }
        return recent != null;
    }

    public synchronized Snapshot snapshot(int fromSecond) {
        WindowStats now = new WindowStats();
        WindowStats before = new WindowStats();
        if (recent == null) {
            return new Snapshot(now, before, List.of(), List.of(), List.of());
        }
        int oldest = budget.currentSecond() - SlotSeries.KEPT_SECONDS;
        recent.addTo(now, fromSecond, Integer.MAX_VALUE);
        recent.addTo(before, oldest, fromSecond);
        return new Snapshot(
                now,
                before,
                recent.samples.slowSince(fromSecond),
                recent.samples.failedSince(fromSecond),
                recent.spans(oldest));
    }

    /** Returns the other model that this model's requests have mostly waited for lately, if one stands out. */
    public synchronized Optional<String> suspectedNeighbour() {
        return recent == null ? Optional.empty() : recent.neighbour();
    }

    /** Drops history that is older than an hour, and shrinks the rest to the model's current share of the budget. */
    public synchronized void compact() {
        if (recent != null && !recent.compact(budget.currentSecond(), budget)) {
            recent = null;
            budget.addActiveModels(closed ? 0 : -1);
        }
    }

    /** Gives the model's share of the budget back, once the model has been removed. */
    public synchronized void close() {
        budget.addActiveModels(recent == null || closed ? 0 : -1);
        closed = true;
    }

    @GuardedBy("this")
    private RecentWindow recent() {
        if (recent == null) {
            recent = new RecentWindow();
            budget.addActiveModels(closed ? 0 : 1);
        }
        return recent;
    }
}
