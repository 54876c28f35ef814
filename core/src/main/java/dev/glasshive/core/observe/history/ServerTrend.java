package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.Stream;

/**
 * The latencies and outcomes of all the server's requests, in steps of equal length. Each request counts once at each
 * {@link Resolution}, and a report reads only one of them. Thread-safe.
 */
public final class ServerTrend {
    public static final Duration STEP = Duration.ofSeconds(5);

    private static final int STRIPES =
            Integer.highestOneBit(2 * Math.min(32, Runtime.getRuntime().availableProcessors()));

    private final List<AtomicLongArray> stripes = Stream.generate(() -> new AtomicLongArray(StatFields.OCCURRENCES))
            .limit(STRIPES)
            .toList();

    /** By the number of the step since the epoch. */
    @GuardedBy("this")
    private final Map<Resolution, NavigableMap<Long, Point>> points = new EnumMap<>(Resolution.class);

    /** The length of a step, and how long such steps are kept. Each has about 720 of them. */
    private enum Resolution {
        HOUR(STEP.toSeconds(), HistoryBudget.IN_MEMORY.toSeconds()),
        DAY(120, TimeUnit.DAYS.toSeconds(1)),
        WEEK(900, HistoryBudget.LONGEST_WINDOW.toSeconds());

        final long stepSeconds;
        final long keptSeconds;

        Resolution(long stepSeconds, long keptSeconds) {
            this.stepSeconds = stepSeconds;
            this.keptSeconds = keptSeconds;
        }

        static Resolution of(Duration window) {
            return Stream.of(values())
                    .filter(resolution -> window.toSeconds() <= resolution.keptSeconds)
                    .findFirst()
                    .orElse(WEEK);
        }

        long stepOf(Instant end) {
            return Math.floorDiv(end.toEpochMilli() - 1, 1000 * stepSeconds);
        }
    }

    /**
     * The step that ended at {@code time}, or that has come so far. Its statistics are packed, because an hour of arrays
     * would take 1.7 MB.
     *
     * @param memoryBytes the most that was in use at the end of any 5 seconds
     */
    public record Point(Instant time, PackedStats stats, long memoryBytes) {
        /** Adds another node's figures. */
        private Point plus(Point other) {
            return new Point(time, stats.plus(other.stats), memoryBytes + other.memoryBytes);
        }

        /** Adds another part of the same step. */
        private Point extend(Point other) {
            return new Point(
                    time.isAfter(other.time) ? time : other.time,
                    stats.plus(other.stats),
                    Math.max(memoryBytes, other.memoryBytes));
        }
    }

    /** A point, and the length of the steps among which it is kept. */
    public record Step(long seconds, Point point) {}

    public static Duration stepOf(Duration window) {
        return Duration.ofSeconds(Resolution.of(window).stepSeconds);
    }

    /** Adds up the steps of several nodes, each oldest first. A node of the first release has only steps of 5 seconds. */
    public static List<Point> merge(Duration window, List<Point> own, Collection<List<Point>> peers) {
        Resolution resolution = Resolution.of(window);
        List<List<Point>> nodes = Stream.concat(Stream.of(own), peers.stream())
                .filter(node -> !node.isEmpty())
                .toList();
        if (peers.isEmpty() || nodes.isEmpty()) {
            return own;
        }
        Instant newest = nodes.get(0).get(nodes.get(0).size() - 1).time;
        Map<Long, Point> sum = new TreeMap<>();
        nodes.forEach(
                node -> byStep(resolution, node, newest).forEach((step, point) -> sum.merge(step, point, Point::plus)));
        return List.copyOf(sum.values());
    }

    /** Each node ends its shortest steps at other moments, so those are matched from the {@code newest} backwards. */
    private static Map<Long, Point> byStep(Resolution resolution, List<Point> node, Instant newest) {
        Map<Long, Point> steps = new TreeMap<>();
        for (Point point : node) {
            if (resolution == Resolution.HOUR) {
                Duration offset = Duration.between(node.get(node.size() - 1).time, point.time);
                steps.merge(
                        Math.round((double) offset.toMillis() / (double) STEP.toMillis()),
                        new Point(newest.plus(offset), point.stats, point.memoryBytes),
                        Point::extend);
            } else {
                steps.merge(resolution.stepOf(point.time), point, Point::extend);
            }
        }
        return steps;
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
        Point point = new Point(time, PackedStats.of(stats), memoryBytes);
        for (Resolution resolution : Resolution.values()) {
            add(resolution, point);
            long current = resolution.stepOf(time);
            pointsOf(resolution)
                    .headMap(current - resolution.keptSeconds / resolution.stepSeconds)
                    .clear();
            // These are left only if the clock has been set back.
            pointsOf(resolution)
                    .tailMap(current + resolution.keptSeconds / resolution.stepSeconds)
                    .clear();
        }
    }

    /** Returns the steps of a window that ends {@code now}, oldest first. Their length is {@link #stepOf} the window. */
    public synchronized List<Point> read(Duration window, Instant now) {
        Instant from = now.minus(window);
        return pointsOf(Resolution.of(window)).values().stream()
                .filter(point -> !point.time.isBefore(from))
                .toList();
    }

    /** Returns all that is kept. */
    public synchronized List<Step> steps() {
        return points.entrySet().stream()
                .flatMap(kept ->
                        kept.getValue().values().stream().map(point -> new Step(kept.getKey().stepSeconds, point)))
                .toList();
    }

    /** Adds a step of an earlier run. */
    public synchronized void restore(Step step) {
        for (Resolution resolution : Resolution.values()) {
            if (resolution.stepSeconds == step.seconds) {
                add(resolution, step.point);
            }
        }
    }

    @GuardedBy("this")
    private void add(Resolution resolution, Point point) {
        pointsOf(resolution).merge(resolution.stepOf(point.time), point, Point::extend);
    }

    @GuardedBy("this")
    private NavigableMap<Long, Point> pointsOf(Resolution resolution) {
        return points.computeIfAbsent(resolution, unused -> new TreeMap<>());
    }
}
