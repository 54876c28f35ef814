package dev.glasshive.metrics;

import org.jspecify.annotations.Nullable;

/** The latest exemplar of each bucket in one series. Writers race without a lock, since any recent exemplar will do. */
class Exemplars {
    /** An exemplar is kept for this long. A busy bucket could make thousands meanwhile, of which a scrape shows one. */
    private static final long LEAST_LIFE_MILLIS = 100;

    private volatile @Nullable Exemplar @Nullable [] byCell;

    /**
     * Whether the cell's exemplar is old enough to be replaced. This allows for a wall clock that has been set back.
     */
    final boolean isDue(int cell, long epochMillis) {
        @Nullable Exemplar[] row = byCell;
        Exemplar present = row == null ? null : row[cell];
        return present == null || Math.abs(epochMillis - present.epochMillis()) >= LEAST_LIFE_MILLIS;
    }

    final void putExemplar(int cell, Exemplar exemplar, int width) {
        @Nullable Exemplar[] row = byCell;
        if (row == null) {
            row = new Exemplar[width];
            byCell = row;
        }
        row[cell] = exemplar;
    }

    final @Nullable Exemplar @Nullable [] copyExemplars() {
        @Nullable Exemplar[] row = byCell;
        return row == null ? null : row.clone();
    }

    final void clearExemplars() {
        byCell = null;
    }
}
