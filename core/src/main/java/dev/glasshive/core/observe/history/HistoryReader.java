package dev.glasshive.core.observe.history;

import java.time.Duration;

/** Reads the histories over a window that ends now. */
public interface HistoryReader {
    /** Gives every model's figures for one window. */
    interface Totals {
        /** Adds the model's figures to {@code sum}. Returns false if it has none. */
        boolean addTo(ModelStats model, WindowStats sum);
    }

    /** {@code label} is that of one version, or empty for all. */
    ModelStats.Snapshot snapshot(ModelStats stats, String label, Duration window);

    Totals totals(Duration window);

    /** Reads only what is in memory, which is the last hour at most. */
    record InMemory(HistoryBudget budget) implements HistoryReader {
        @Override
        public ModelStats.Snapshot snapshot(ModelStats stats, String label, Duration window) {
            return stats.snapshot(budget.windowStart(window), label);
        }

        @Override
        public Totals totals(Duration window) {
            int from = budget.windowStart(window);
            return (model, sum) -> model.addTo(sum, from);
        }
    }
}
