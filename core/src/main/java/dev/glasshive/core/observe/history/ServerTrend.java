package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Stream;

/** The latencies and outcomes of all the server's requests over the last hour, in steps of equal length. Thread-safe. */
public final class ServerTrend {
    public static final Duration STEP = Duration.ofSeconds(5);

    private static final int MAX_POINTS = (int) (SlotSeries.KEPT_SECONDS / STEP.toSeconds());
    private static final int STRIPES =
            Integer.highestOneBit(2 * Math.min(32, Runtime.getRuntime().availableProcessors()));

    private final List<AtomicLongArray> stripes = Stream.generate(() -> new AtomicLongArray(StatFields.OCCURRENCES))
            .limit(STRIPES)
            .toList();

    @GuardedBy("this")
    private final Deque<Point> points = new ArrayDeque<>();

    /** The step that ended at {@code time}. Its statistics are packed, because an hour of arrays would take 1.7 MB. */
    public record Point(Instant time, PackedStats stats, long memoryBytes) {
        public Point plus(Point other) {
            WindowStats sum = stats.unpack();
            other.stats.addTo(sum);
            return new Point(time, PackedStats.of(sum), memoryBytes + other.memoryBytes);
        }
    }

    @SuppressWarnings("deprecation") // threadId() came with Java 19
    public void add(CompletedRequest request) {
        AtomicLongArray stripe = stripes.get((int) Thread.currentThread().getId() & (STRIPES - 1));
        stripe.incrementAndGet(LatencyBuckets.indexOf(request.timeline().totalNanos()));
        stripe.incrementAndGet(StatFields.of(request.outcome()));
    }

    public synchronized void endStep(Instant time, long memoryBytes) {
        WindowStats stats = new WindowStats();
        for (AtomicLongArray stripe : stripes) {
            // Reading in the opposite order to add() ensures that a request's latency never lands in a later step than
            // its outcome.
            for (int field = stripe.length() - 1; field >= 0; field--) {
                stats.values[field] += (double) stripe.getAndSet(field, 0);
            }
        }
        if (points.size() == MAX_POINTS) {
            points.removeFirst();
        }
        points.addLast(new Point(time, PackedStats.of(stats), memoryBytes));
    }

    public synchronized List<Point> since(Instant time) {
        return points.stream().filter(point -> !point.time.isBefore(time)).toList();
    }
}
