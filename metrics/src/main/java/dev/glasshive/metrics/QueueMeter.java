package dev.glasshive.metrics;

import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * Measures a queue. Depth and oldest wait are read from the queue at each snapshot, so they stay true while it is
 * stuck. The histograms record only arrivals and departures, and show nothing then.
 */
public final class QueueMeter {
    /** A queue as a snapshot sees it. Called on the snapshot's thread. */
    public interface Probe {
        /** The items that wait now. */
        int depth();

        /** When the longest-waiting item arrived, by the registry's {@link Clock#nanoTime}; empty if none waits. */
        OptionalLong oldestArrivalNanos();
    }

    static final Buckets LENGTHS = Buckets.of(0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1024);

    private final Gauge depth;
    private final Gauge oldest;
    private final Histogram length;
    private final Histogram delay;
    private final Clock clock;

    QueueMeter(Gauge depth, Gauge oldest, Histogram length, Histogram delay, Clock clock) {
        this.depth = depth;
        this.oldest = oldest;
        this.length = length;
        this.delay = delay;
        this.clock = clock;
    }

    /** Ranks entities by their arrivals, so that one whose queue is stuck still gets series of its own. */
    public QueueMeter ranking() {
        length.ranking();
        return this;
    }

    /** Names an entity first, as {@link EntityKind#nameFirst} does, while an item of its queue has waited longer than this. */
    public QueueMeter nameFirstAfter(Duration wait) {
        oldest.nameFirstAbove(Histogram.seconds(Registry.positiveNanos(wait, "the wait")));
        return this;
    }

    /**
     * A queue that passes everything on to this one and shows it under {@code scope}, until that is closed. From now on,
     * add and remove items only through the result.
     */
    public <E> BlockingQueue<E> wrap(Scope scope, BlockingQueue<E> queue) {
        return new MeteredQueue<>(queue, this, scope);
    }

    /** Shows a queue of your own under a scope. With several, the depths add up and the longest wait counts. */
    public Watch watch(Scope scope, Probe queue) {
        return watch(scope, queue::depth, queue::oldestArrivalNanos);
    }

    Watch watch(Scope scope, DoubleSupplier waiting, Supplier<OptionalLong> oldestArrival) {
        Watch depthWatch = depth.watch(scope, waiting);
        Watch oldestWatch = oldest.watch(scope, () -> {
            OptionalLong arrival = oldestArrival.get();
            return arrival.isPresent() ? Histogram.seconds(clock.nanoTime() - arrival.getAsLong()) : 0;
        });
        return () -> {
            depthWatch.close();
            oldestWatch.close();
        };
    }

    /** An item arrived and found {@code waiting} others, whether or not it was let in. */
    public void arrived(Scope scope, int waiting) {
        length.observe(scope, waiting);
    }

    /** An item left the queue, for whatever reason. */
    public void left(Scope scope, long waitedNanos) {
        delay.observeNanos(scope, waitedNanos);
    }

    long now() {
        return clock.nanoTime();
    }

    static OptionalLong earliest(LongStream nanoTimes) {
        return nanoTimes.reduce((a, b) -> a - b <= 0 ? a : b);
    }
}
