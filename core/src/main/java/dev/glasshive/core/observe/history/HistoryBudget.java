package dev.glasshive.core.observe.history;

import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The clock of all models' recent figures, and each one's share of the memory for them. Thread-safe. */
public final class HistoryBudget {
    private static final long SLOT_BYTES = 140_000_000;
    private static final long ERROR_BYTES = 30_000_000;
    private static final int LEAST_INTS = 350;
    private static final int MOST_INTS = 8192;
    private static final int LEAST_CHARACTERS = 100;
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private final Clock clock;
    private final long originNanos;
    private final AtomicInteger used = new AtomicInteger();

    public HistoryBudget(Clock clock) {
        this.clock = clock;
        this.originNanos = clock.nanoTime();
    }

    /** Since the start. */
    public int second() {
        return secondOf(clock.nanoTime());
    }

    /** The first second of a window that ends now. The present one has only begun, and comes on top. */
    public int secondAgo(Duration window) {
        return secondOf(clock.nanoTime() - window.toNanos());
    }

    public Instant timeOf(int second) {
        return Instant.ofEpochMilli(
                clock.epochMillis() - TimeUnit.NANOSECONDS.toMillis(clock.nanoTime() - originNanos - second * SECOND));
    }

    int secondOf(long nanos) {
        return (int) Math.floorDiv(nanos - originNanos, SECOND);
    }

    void users(int change) {
        used.addAndGet(change);
    }

    int slotInts() {
        return (int) Math.max(LEAST_INTS, Math.min(MOST_INTS, SLOT_BYTES / Integer.BYTES / Math.max(1, used.get())));
    }

    int errorCharacters() {
        return (int) Math.max(LEAST_CHARACTERS, ERROR_BYTES / 3 / Math.max(1, used.get()));
    }
}
