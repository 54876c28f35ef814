package dev.glasshive.core.observe.history;

import com.google.protobuf.ByteString;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Stream;

/** The whole server's requests over the last hour, in even steps. Thread-safe. */
public final class ServerTrend {
    public static final Duration STEP = Duration.ofSeconds(5);

    private static final int MAX_POINTS = (int) (SlotSeries.KEPT_SECONDS / STEP.toSeconds());
    private static final int STRIPES =
            Integer.highestOneBit(2 * Math.min(32, Runtime.getRuntime().availableProcessors()));

    private final List<AtomicLongArray> stripes = Stream.generate(() -> new AtomicLongArray(StatFields.HAPPENINGS))
            .limit(STRIPES)
            .toList();
    private final Deque<Point> points = new ArrayDeque<>();

    /** The step that ended at that time, with its {@link WindowStats} packed. */
    public record Point(Instant time, ByteString figures, long memoryBytes) {}

    @SuppressWarnings("deprecation") // threadId() came with Java 19
    public void add(CompletedRequest request) {
        AtomicLongArray stripe = stripes.get((int) Thread.currentThread().getId() & (STRIPES - 1));
        stripe.incrementAndGet(LatencyBuckets.indexOf(request.timeline().totalNanos()));
        stripe.incrementAndGet(StatFields.OUTCOMES + request.outcome().ordinal());
    }

    /** Ends a step. */
    public synchronized void step(Instant time, long memoryBytes) {
        WindowStats figures = new WindowStats();
        for (AtomicLongArray stripe : stripes) {
            // Backwards, so that each outcome that is taken has had its latency taken, in this step or an earlier one.
            for (int field = stripe.length() - 1; field >= 0; field--) {
                figures.values[field] += (double) stripe.getAndSet(field, 0);
            }
        }
        if (points.size() == MAX_POINTS) {
            points.removeFirst();
        }
        points.addLast(new Point(time, figures.pack(), memoryBytes));
    }

    public synchronized List<Point> since(Instant time) {
        return points.stream().filter(point -> !point.time.isBefore(time)).toList();
    }
}
