package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Observes values whose labels are known only at the call, and leaves finding their scopes to one thread that any
 * number of components share. For a scope that you can keep, recording in it directly is faster.
 *
 * <p>Recording neither blocks nor allocates. When the queue is full the caller looks the scope up itself, which takes
 * a lock only for labels never seen before, and {@code glasshive_metrics_recorder_overflow_total} rises. The queue is
 * emptied when it is half full, once a second, before each snapshot and when the registry closes. Label values are
 * treated as by {@link EntityKind#lookUp(String)}.
 */
public final class AsyncRecorder {
    private static final long FLUSH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** Reusable keys for two and for three values, so that looking a scope up allocates nothing. */
    private static final ThreadLocal<LabelValues[]> PROBES = ThreadLocal.withInitial(
            () -> new LabelValues[] {new LabelValues(new String[2]), new LabelValues(new String[3])});

    private final SampleRing ring;
    private final Counter overflow;
    private final Scope process;
    private final Thread thread = Registry.daemon(this::flushUntilStopped, "glasshive-metrics-recorder");
    private volatile boolean stopped;

    private AsyncRecorder(EntityKind whole, int capacity) {
        ring = new SampleRing(capacity);
        overflow = whole.counter(
                OwnMetrics.OVERFLOW, "Samples that their callers recorded, because the recorder was full.");
        process = whole.open();
    }

    static AsyncRecorder start(EntityKind whole, int capacity) {
        AsyncRecorder recorder = new AsyncRecorder(whole, capacity);
        recorder.thread.start();
        return recorder;
    }

    /** For a histogram whose kind has one label. */
    public void observe(Histogram histogram, double value, String label) {
        offer(histogram.column, value, 1, label, null, null);
    }

    /** For a histogram whose kind has two labels. */
    public void observe(Histogram histogram, double value, String first, String second) {
        offer(histogram.column, value, 2, first, second, null);
    }

    /** For a histogram whose kind has three labels. */
    public void observe(Histogram histogram, double value, String first, String second, String third) {
        offer(histogram.column, value, 3, first, second, third);
    }

    /** Records, on this thread, whatever is queued. */
    void flush() {
        ring.drain(slot ->
                record(requireNonNull(slot.column), slot.value, slot.labelCount, slot.first, slot.second, slot.third));
    }

    /** Stops the thread. A sample that races with this stays queued, and the next snapshot flushes it. */
    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
        flush();
    }

    private void offer(
            Column column,
            double value,
            int labelCount,
            @Nullable String first,
            @Nullable String second,
            @Nullable String third) {
        long position = stopped ? SampleRing.FULL : ring.claim();
        if (position == SampleRing.FULL) {
            overflow.add(process, stopped ? 0 : 1);
            record(column, value, labelCount, first, second, third);
            return;
        }
        SampleRing.Slot slot = ring.slotAt(position);
        slot.column = column;
        slot.value = value;
        slot.labelCount = labelCount;
        slot.first = first;
        slot.second = second;
        slot.third = third;
        ring.publish(position);
        if (ring.endsHalf(position)) {
            LockSupport.unpark(thread);
        }
    }

    @SuppressWarnings("NullAway") // the look-up takes care of a null that a caller should not have passed
    private static void record(
            Column column,
            double value,
            int labelCount,
            @Nullable String first,
            @Nullable String second,
            @Nullable String third) {
        Scope scope;
        if (labelCount == 1) {
            scope = column.kind.lookUp(first);
        } else {
            LabelValues probe = PROBES.get()[labelCount - 2];
            // With two labels, the second goes in last and takes the third's place.
            probe.values[labelCount - 1] = third;
            probe.values[1] = second;
            probe.values[0] = first;
            scope = column.kind.lookUp(probe);
        }
        column.observe(scope, 0, value);
    }

    private void flushUntilStopped() {
        while (!stopped) {
            LockSupport.parkNanos(this, FLUSH_INTERVAL_NANOS);
            flush();
        }
    }
}
