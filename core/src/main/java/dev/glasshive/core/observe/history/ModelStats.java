package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One model's requests, whichever of its versions and labels have come and gone: since the server started, and in more
 * detail for the last hour. It holds nothing until the model is used, as most models of a large repository never are.
 */
public final class ModelStats {
    private static final List<Stage> STAGES = List.of(Stage.values());
    private static final long[] NO_REQUESTS = {};
    private static final double[] NO_SECONDS = {};

    private final HistoryBudget allowance;

    // Guarded by this object's lock.
    private long[] requests = NO_REQUESTS;
    private double[] stageSeconds = NO_SECONDS;
    private @Nullable RecentWindow recent;
    /** What took it out of memory the last time, if an eviction or a crash ever has. */
    private @Nullable ModelOccurrence disturbance;

    private boolean closed;

    /** What one stretch of time has seen. */
    public record Point(int firstSecond, int lastSecond, WindowStats figures) {}

    /**
     * A window, and the rest of the hour before it.
     *
     * @param neighbour whom its requests have mostly waited for
     */
    public record Review(
            WindowStats now,
            WindowStats before,
            List<RequestSamples.Slow> slow,
            List<RequestSamples.Failed> failed,
            Optional<String> neighbour,
            List<Point> points) {}

    public ModelStats(HistoryBudget allowance) {
        this.allowance = allowance;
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
            stageSeconds = new double[STAGES.size()];
        }
        requests[request.outcome().ordinal()]++;
        for (int i = 0; i < stageSeconds.length; i++) {
            stageSeconds[i] += request.timeline().nanosIn(STAGES.get(i)) * 1e-9;
        }
        recent().add(allowance.secondOf(request.timeline().endNanos()), request, disturbance == null, allowance);
    }

    /** A run has held a slot, whether or not its requests waited for its end. */
    public synchronized void addRun(long endNanos, long nanos) {
        recent().addRun(allowance.secondOf(endNanos), nanos, allowance);
    }

    public synchronized void add(ModelOccurrence happening) {
        recent().add(allowance.second(), happening, allowance);
        if (happening == ModelOccurrence.EVICTION || happening == ModelOccurrence.LOSS) {
            disturbance = happening;
        } else if (happening == ModelOccurrence.LOAD && disturbance == ModelOccurrence.EVICTION) {
            recent().add(allowance.second(), ModelOccurrence.RELOAD, allowance);
            disturbance = ModelOccurrence.RELOAD;
        }
    }

    /** It has been evicted or lost on another node, which counts that. */
    public synchronized void disturb(ModelOccurrence how) {
        disturbance = how;
    }

    /** Adds what it has seen from that second on. False if it has certainly seen nothing. */
    public synchronized boolean addTo(WindowStats figures, int from) {
        if (recent != null) {
            recent.addTo(figures, from, Integer.MAX_VALUE);
        }
        return recent != null;
    }

    public synchronized Review review(int from) {
        WindowStats now = new WindowStats();
        WindowStats before = new WindowStats();
        if (recent == null) {
            return new Review(now, before, List.of(), List.of(), Optional.empty(), List.of());
        }
        int oldest = allowance.second() - SlotSeries.KEPT_SECONDS;
        recent.addTo(now, from, Integer.MAX_VALUE);
        recent.addTo(before, oldest, from);
        List<Point> points = new ArrayList<>();
        recent.forEach(oldest, (first, last, figures) -> points.add(new Point(first, last, figures.copy())));
        return new Review(
                now,
                before,
                recent.examples.slowSince(from),
                recent.examples.failedSince(from),
                recent.neighbour(),
                points);
    }

    /** Lets go of what is older than an hour, and of what is more than its share now. */
    public synchronized void tidy() {
        if (recent != null && !recent.tidy(allowance.second(), allowance)) {
            recent = null;
            allowance.users(closed ? 0 : -1);
        }
    }

    /** The model has left the server. */
    public synchronized void close() {
        allowance.users(recent == null || closed ? 0 : -1);
        closed = true;
    }

    private RecentWindow recent() {
        if (recent == null) {
            recent = new RecentWindow();
            allowance.users(closed ? 0 : 1);
        }
        return recent;
    }
}
