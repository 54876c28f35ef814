package dev.glasshive.core.observe.storage;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.ModelStats.Snapshot;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.Rollup;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.time.Timers;
import java.lang.ref.SoftReference;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Saves the histories on a thread of its own, and joins the file with memory so that each request counts once. A window of
 * up to an hour is what memory has, after the periods of earlier runs. A longer one is all periods, and then what has not
 * been saved yet. No request takes this object's lock, which keeps a save from coming between those two parts.
 */
public final class StoredHistory implements HistoryReader, AutoCloseable {
    private static final Duration SAVE_INTERVAL = Duration.ofSeconds(30);

    private final HistoryBudget budget;
    private final HistoryReader memory;
    private final Supplier<Stream<ModelStats>> histories;
    private final Timers timers;
    private final ExecutorService thread = Threads.pool("history", 1);
    private final Timers.Alarm saves;

    /** Keeps the thread's backlog to one save. */
    private final AtomicBoolean saveDue = new AtomicBoolean();

    @GuardedBy("this")
    private final HistoryStore store;

    @GuardedBy("this")
    private Instant lastSave;

    @GuardedBy("this")
    private boolean closed;

    /** The page asks for the same window every few seconds, and its periods change only at a save. */
    @GuardedBy("this")
    private SoftReference<PeriodTotals> lastTotals = new SoftReference<>(null);

    private record PeriodTotals(List<Period> periods, Map<HistoryKey, PackedStats> byModel) {}

    /** Restores the records of earlier runs. {@code histories} gives those of all models and vmodels. */
    public StoredHistory(
            StateSettings settings,
            Path nativeParent,
            HistoryBudget budget,
            Supplier<Stream<ModelStats>> histories,
            StoredRecords records,
            Timers timers) {
        this.budget = budget;
        this.memory = new InMemory(budget);
        this.histories = histories;
        this.timers = timers;
        lastSave = budget.timeOf(0);
        store = new HistoryStore(settings.folder(), nativeParent, settings.historyBytes(), records);
        store.restore();
        saves = timers.every(SAVE_INTERVAL.toNanos(), Runnable::run, this::requestSave);
    }

    @Override
    public Snapshot snapshot(ModelStats stats, String label, Duration window) {
        if (needsOnlyMemory(window)) {
            return memory.snapshot(stats, label, window);
        }
        synchronized (this) {
            return store.read(rollups -> snapshot(rollups, stats, label, window))
                    .orElseGet(() -> memory.snapshot(stats, label, window));
        }
    }

    @Override
    public Totals totals(Duration window) {
        if (needsOnlyMemory(window)) {
            return memory.totals(window);
        }
        synchronized (this) {
            return store.read(rollups -> totals(rollups, window)).orElseGet(() -> memory.totals(window));
        }
    }

    /** Completes when the saves that are due have ended. */
    public CompletableFuture<?> settled() {
        return CompletableFuture.runAsync(() -> {}, thread);
    }

    /** Saves once more, so that an orderly stop loses nothing. */
    @Override
    public synchronized void close() {
        saves.cancel();
        thread.shutdown();
        save();
        closed = true;
        store.close();
    }

    private void requestSave() {
        if (!saveDue.getAndSet(true)) {
            thread.execute(() -> {
                saveDue.set(false);
                save();
            });
        }
    }

    private synchronized void save() {
        Instant now = Instant.ofEpochMilli(timers.epochMillis());
        // The clock may have been set back.
        Instant first = lastSave.isAfter(now) ? now : lastSave;
        if (!closed
                && store.save(
                        first,
                        now,
                        () -> histories
                                .get()
                                .flatMap(stats -> stats.takeUnsaved().stream())
                                .toList())) {
            lastSave = now;
        }
    }

    private boolean needsOnlyMemory(Duration window) {
        return !isLong(window) && budget.windowStart(HistoryBudget.IN_MEMORY) > 0;
    }

    private synchronized Snapshot snapshot(StoredRollups rollups, ModelStats stats, String label, Duration window)
            throws SQLException {
        SnapshotBuilder builder = new SnapshotBuilder(
                label,
                budget.windowStart(window),
                budget.marks().since(Instant.EPOCH, List.of(stats.key().name())).stream()
                        .filter(mark -> mark.model() != null)
                        .map(mark -> budget.secondAt(mark.time().toEpochMilli()))
                        .toList());
        for (Period period : periodsIn(rollups, isLong(window) ? window : HistoryBudget.IN_MEMORY)) {
            builder.add(
                    Math.min(budget.secondAt(period.firstMillis()), lastSecondOf(period)),
                    lastSecondOf(period),
                    rollups.of(stats.key(), period));
        }
        Snapshot recent = memory.snapshot(stats, label, window);
        if (!isLong(window)) {
            return builder.followedBy(recent);
        }
        int now = budget.currentSecond();
        builder.add(Math.min(now, budget.secondAt(lastSave.toEpochMilli())), now, stats.unsaved());
        return builder.followedBy(new Snapshot(
                new WindowStats(), new WindowStats(), recent.slow(), recent.failed(), List.of(), List.of()));
    }

    private synchronized Totals totals(StoredRollups rollups, Duration window) throws SQLException {
        List<Period> periods = periodsIn(rollups, window);
        PeriodTotals known = lastTotals.get();
        if (known == null || !known.periods.equals(periods)) {
            known = new PeriodTotals(periods, rollups.totals(periods));
            lastTotals = new SoftReference<>(known);
        }
        Totals stored = totalsOf(known.byModel);
        Totals later = isLong(window) ? unsavedTotals() : memory.totals(window);
        return (model, sum) -> {
            boolean any = stored.addTo(model, sum);
            return later.addTo(model, sum) || any;
        };
    }

    private Totals unsavedTotals() {
        Map<HistoryKey, PackedStats> byModel = new HashMap<>();
        histories
                .get()
                .flatMap(stats -> stats.unsaved().stream())
                .filter(Rollup::inTotal)
                .forEach(rollup -> byModel.put(rollup.key().withoutVersion(), rollup.stats()));
        return totalsOf(byModel);
    }

    private List<Period> periodsIn(StoredRollups rollups, Duration window) throws SQLException {
        int from = budget.windowStart(window);
        return rollups.periods().stream()
                .filter(period -> lastSecondOf(period) >= from && (isLong(window) || !period.ofThisRun()))
                .toList();
    }

    /** An earlier run lies before this one's first second, even if the clock has been set back since. */
    private int lastSecondOf(Period period) {
        int second = budget.secondAt(period.lastMillis() - 1);
        return period.ofThisRun() ? second : Math.min(-1, second);
    }

    private static Totals totalsOf(Map<HistoryKey, PackedStats> byModel) {
        return (model, sum) -> {
            PackedStats stats = byModel.get(model.key());
            if (stats != null) {
                stats.addTo(sum);
            }
            return stats != null;
        };
    }

    private static boolean isLong(Duration window) {
        return window.compareTo(HistoryBudget.IN_MEMORY) > 0;
    }
}
