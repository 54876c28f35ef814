package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * The names and versions that callers have asked for and that do not exist. Callers choose these texts, so the list is
 * bounded, and none of them gets a history or a series. Thread-safe.
 */
public final class UnknownNames {
    private static final int MAX_NAMES = 64;
    private static final int LONGEST_NAME = 120;

    /** After this long without a request, a name's count starts again, and it is the first to give up its place. */
    private static final int PAUSE_SECONDS = 300;

    private final HistoryBudget budget;

    @GuardedBy("this")
    private final List<Entry> entries = new ArrayList<>();

    /**
     * The requests for one name since they began.
     *
     * @param version empty unless the requests named one
     * @param caller the last one's name in {@code --callers}, or empty
     */
    public record Entry(String name, String version, long requests, int firstSecond, int lastSecond, String caller) {}

    public UnknownNames(HistoryBudget budget) {
        this.budget = budget;
    }

    public synchronized void add(String wholeName, String wholeVersion, String caller) {
        String name = Text.shorten(wholeName, LONGEST_NAME);
        String version = Text.shorten(wholeVersion, LONGEST_NAME);
        int now = budget.currentSecond();
        int weakest = 0;
        for (int i = 0; i < entries.size(); i++) {
            Entry old = entries.get(i);
            if (old.name.equals(name) && old.version.equals(version)) {
                long earlier = weight(old, now);
                entries.set(
                        i, new Entry(name, version, earlier + 1, earlier == 0 ? now : old.firstSecond, now, caller));
                return;
            }
            weakest = weight(old, now) < weight(entries.get(weakest), now) ? i : weakest;
        }
        // Among equals the oldest goes, so a new name stays long enough to be asked for again.
        if (entries.size() == MAX_NAMES) {
            entries.remove(weakest);
        }
        entries.add(new Entry(name, version, 1, now, now, caller));
    }

    /** Returns the names that have been asked for from that second on, the most requested first. */
    public synchronized List<Entry> since(int second) {
        return entries.stream()
                .filter(entry -> entry.lastSecond >= second)
                .sorted(Comparator.comparingLong(Entry::requests).reversed())
                .toList();
    }

    private static long weight(Entry entry, int now) {
        return now - entry.lastSecond > PAUSE_SECONDS ? 0 : entry.requests;
    }
}
