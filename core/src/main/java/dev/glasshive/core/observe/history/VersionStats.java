package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.observe.Outcome;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * One version's requests and runs since it was registered, as Triton's statistics count them. Sums of nanoseconds wrap
 * round on overflow, as Triton's do. No array is allocated until the version is used.
 */
public final class VersionStats {
    /** Only this many batch sizes are kept apart. Runs of other sizes count only in the totals. */
    private static final int MAX_SIZES = 128;

    private static final long[] NOTHING = {};

    /** For each batch size, {@link #sizes} holds the size, the number of runs and their nanoseconds. */
    private static final int CELLS_PER_SIZE = 3;

    @GuardedBy("this")
    private long[] successNanosByStage = NOTHING;

    @GuardedBy("this")
    private long[] sizes = NOTHING;

    @GuardedBy("this")
    private long successes;

    @GuardedBy("this")
    private long failures;

    @GuardedBy("this")
    private long failureNanos;

    @GuardedBy("this")
    private long lastEndNanos;

    @GuardedBy("this")
    private long runs;

    @GuardedBy("this")
    private long rows;

    /** A number of requests or runs, and their total time. */
    public record Spent(long count, long nanos) {}

    /**
     * The statistics at one moment.
     *
     * @param stageNanos the time that the successful requests spent in each stage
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
            successNanosByStage = new long[Stage.ALL.size()];
        }
        for (int i = 0; i < successNanosByStage.length; i++) {
            successNanosByStage[i] += timeline.nanosIn(Stage.ALL.get(i));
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
            stages.put(Stage.ALL.get(i), successNanosByStage[i]);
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
