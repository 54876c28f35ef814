package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Model;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Numbers the entries of a queue so that its flows take turns, however many entries each has (start-time fair queueing).
 * The lowest number goes first. Not thread-safe.
 */
public final class FairTurns {
    /** The last turn of each flow that is ahead of {@link #current}. */
    private final Map<Flow, Long> lastTurns = new HashMap<>();

    private long current;

    /**
     * The loads of one framework whose models were last used about as long ago.
     *
     * @param recency 0 for under 0.3 s, and one more for each factor of ten, up to 4 for no use within 5 minutes
     */
    public record Flow(String framework, int recency) {
        /** The flow of the work that belongs to no load. */
        public static final Flow OTHER = new Flow("", -1);

        private static final long FIRST_STEP_MILLIS = 300;

        /** A pinned model counts as one that has just been used. */
        public static Flow of(Model model, Duration reuseInterval) {
            int recency = 0;
            for (long steps = reuseInterval.toMillis() / FIRST_STEP_MILLIS; steps > 0; steps /= 10) {
                recency++;
            }
            return new Flow(model.framework(), model.isPinned() ? 0 : recency);
        }
    }

    /** Gives the turn of a new entry. */
    public long next(Flow flow) {
        return lastTurns.merge(flow, current + 1, (last, earliest) -> last + 1);
    }

    /** Records that the entry with this turn is being served. */
    public void serve(long turn) {
        if (turn > current) {
            current = turn;
            lastTurns.values().removeIf(last -> last <= turn);
        }
    }
}
