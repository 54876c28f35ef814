package dev.glasshive.core.observe.history;

import dev.glasshive.metrics.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What the models' histories share: a fixed amount of memory, the numbering of the seconds, the marks, and the lists of
 * those that have had traffic. Thread-safe.
 */
public final class HistoryBudget {
    /** How far back the histories in memory reach. */
    public static final Duration IN_MEMORY = Duration.ofSeconds(SlotSeries.KEPT_SECONDS);

    public static final Duration LONGEST_WINDOW = Duration.ofDays(7);

    private static final long SLOT_BYTES = 140_000_000;
    private static final long ERROR_BYTES = 30_000_000;
    private static final int MIN_INTS = 350;
    private static final int MAX_INTS = 8192;
    private static final int MIN_CHARACTERS = 100;
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private final Clock clock;
    private final long originNanos;
    private final MarkLog marks;
    private final AtomicInteger activeModels = new AtomicInteger();

    /** The head of a stack that is linked through the histories themselves, so that joining it allocates nothing. */
    private final AtomicReference<@Nullable ModelStats> newestActive = new AtomicReference<>();

    public HistoryBudget(Clock clock) {
        this.clock = clock;
        this.originNanos = clock.nanoTime();
        this.marks = new MarkLog(clock);
    }

    public MarkLog marks() {
        return marks;
    }

    /** Returns the number of whole seconds since the server started. */
    public int currentSecond() {
        return secondOf(clock.nanoTime());
    }

    /** Returns the first second of a window that ends now. The current second is incomplete, and is added to the window. */
    public int windowStart(Duration window) {
        return secondOf(clock.nanoTime() - window.toNanos());
    }

    public Instant timeOf(int second) {
        return Instant.ofEpochMilli(
                clock.epochMillis() - TimeUnit.NANOSECONDS.toMillis(clock.nanoTime() - originNanos - second * SECOND));
    }

    /** The inverse of {@link #timeOf}. It is negative before the server's start. */
    public int secondAt(long epochMillis) {
        return secondOf(clock.nanoTime() - TimeUnit.MILLISECONDS.toNanos(clock.epochMillis() - epochMillis));
    }

    /** Visits each history that has had traffic since the last call, with what that traffic did. */
    public void drainActivity(BiConsumer<ModelStats, Activity> visitor) {
        ModelStats next;
        for (ModelStats stats = newestActive.getAndSet(null); stats != null; stats = next) {
            // Once its activity is taken, the history may join the stack again.
            next = stats.nextActive;
            stats.nextActive = null;
            visitor.accept(stats, stats.takeActivity());
        }
    }

    void listAsActive(ModelStats stats) {
        ModelStats head;
        do {
            head = newestActive.get();
            stats.nextActive = head;
        } while (!newestActive.compareAndSet(head, stats));
    }

    int secondOf(long nanos) {
        return (int) Math.floorDiv(nanos - originNanos, SECOND);
    }

    /** Changes the number of models that have a history, and so share the memory. */
    void addActiveModels(int change) {
        activeModels.addAndGet(change);
    }

    /** Returns how many ints one model's {@link SlotSeries} may take. */
    int slotInts() {
        return (int) Math.max(
                MIN_INTS, Math.min(MAX_INTS, SLOT_BYTES / Integer.BYTES / Math.max(1, activeModels.get())));
    }

    /** Returns how long each error message in one model's {@link RequestSamples} may be. */
    int errorCharacters() {
        return (int) Math.max(MIN_CHARACTERS, ERROR_BYTES / RequestSamples.KEPT / Math.max(1, activeModels.get()));
    }
}
