package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;

/** One version's requests and runs since it was registered, as Triton's statistics count them. Empty until it is used. */
public final class VersionStats {
    /** Runs of further sizes count in the totals alone. */
    private static final int MAX_SIZES = 128;

    private static final List<Stage> STAGES = List.of(Stage.values());
    private static final long[] NOTHING = {};

    /** A size of run has its rows, its count and its nanoseconds. */
    private static final int CELLS_PER_SIZE = 3;

    // Guarded by this object's lock. Summed nanoseconds wrap round, as Triton's do.
    private long[] successNanosByStage = NOTHING;
    private long[] sizes = NOTHING;
    private long successes;
    private long failures;
    private long failureNanos;
    private long lastEndNanos;
    private long runs;
    private long rows;

    /** How often, and for how long in all. */
    public record Spent(long count, long nanos) {}

    /**
     * The tally at one moment.
     *
     * @param stageNanos of the requests that succeeded
     * @param lastEndNanos empty before the first request
     */
    public record Totals(
            long successes,
            Map<Stage, Long> stageNanos,
            Spent failures,
            OptionalLong lastEndNanos,
            long runs,
            long rows,
            SortedMap<Long, Spent> runsBySize) {}

    public synchronized void add(CompletedRequest request) {
        Timeline timeline = request.timeline();
        lastEndNanos = timeline.endNanos();
        if (request.outcome() != Outcome.OK) {
            failures++;
            failureNanos += timeline.totalNanos();
            return;
        }
        if (successes++ == 0) {
            successNanosByStage = new long[STAGES.size()];
        }
        for (int i = 0; i < successNanosByStage.length; i++) {
            successNanosByStage[i] += timeline.nanosIn(STAGES.get(i));
        }
    }

    public synchronized void addRun(long size, long nanos) {
        runs++;
        rows += size;
        int at = 0;
        while (at < sizes.length && sizes[at] != size) {
            at += CELLS_PER_SIZE;
        }
        if (at < MAX_SIZES * CELLS_PER_SIZE) {
            sizes = at < sizes.length ? sizes : Arrays.copyOf(sizes, at + CELLS_PER_SIZE);
            sizes[at] = size;
            sizes[at + 1]++;
            sizes[at + 2] += nanos;
        }
    }

    public synchronized Totals read() {
        Map<Stage, Long> stages = new EnumMap<>(Stage.class);
        for (int i = 0; i < successNanosByStage.length; i++) {
            stages.put(STAGES.get(i), successNanosByStage[i]);
        }
        SortedMap<Long, Spent> bySize = new TreeMap<>();
        for (int at = 0; at < sizes.length; at += CELLS_PER_SIZE) {
            bySize.put(sizes[at], new Spent(sizes[at + 1], sizes[at + 2]));
        }
        return new Totals(
                successes,
                stages,
                new Spent(failures, failureNanos),
                successes + failures == 0 ? OptionalLong.empty() : OptionalLong.of(lastEndNanos),
                runs,
                rows,
                bySize);
    }
}
