package dev.glasshive.core.observe.history;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * The last hour of each version of one model. Most models only ever have one version, whose history is the model's own,
 * so the versions get windows of their own only once a second one is called. The lock of the {@link ModelStats} guards it.
 */
final class VersionWindows {
    /** Past this many versions in one hour, the window of the one that was first called is dropped. */
    private static final int MAX_VERSIONS = 8;

    private final RecentWindow whole;

    /** Oldest first. A first entry that is alone shares the window {@link #whole}. */
    private final List<Entry> entries = new ArrayList<>(1);

    private record Entry(String label, boolean replaced, int firstSecond, RecentWindow window) {}

    VersionWindows(RecentWindow whole) {
        this.whole = whole;
    }

    /** Returns the window in which a request to this version counts. Call this before the request is added anywhere. */
    RecentWindow windowOf(String label, int second) {
        RecentWindow known = find(label);
        if (known != null) {
            return known;
        }
        if (!entries.isEmpty() && entries.get(0).window == whole) {
            setWindow(0, whole.copy());
        } else if (entries.size() == MAX_VERSIONS) {
            entries.remove(0);
        }
        RecentWindow window = entries.isEmpty() ? whole : new RecentWindow();
        entries.add(new Entry(label, false, second, window));
        return window;
    }

    @Nullable
    RecentWindow find(String label) {
        for (int i = entries.size() - 1; i >= 0; i--) {
            Entry entry = entries.get(i);
            if (!entry.replaced && entry.label.equals(label)) {
                return entry.window;
            }
        }
        return null;
    }

    /** Sets the version's figures aside, so that its new files start their own. Only the last files' are kept. */
    void replace(String label) {
        if (find(label) != null) {
            entries.removeIf(entry -> entry.replaced && entry.label.equals(label));
            entries.replaceAll(entry ->
                    entry.label.equals(label) ? new Entry(label, true, entry.firstSecond, entry.window) : entry);
        }
    }

    OptionalInt lastReleaseSecond() {
        return entries.size() < 2 ? OptionalInt.empty() : OptionalInt.of(entries.get(entries.size() - 1).firstSecond);
    }

    /** The number of windows besides the model's own. */
    int ownWindows() {
        return entries.isEmpty() || entries.get(0).window == whole ? 0 : entries.size();
    }

    void compact(int now, HistoryBudget budget) {
        if (entries.removeIf(entry -> entry.window != whole && !entry.window.compact(now, budget))
                && entries.size() == 1) {
            setWindow(0, whole);
        }
    }

    /** {@code wholeSpans} are the spans of the model's own window, which the caller has already read. */
    List<VersionHistory> read(int oldest, int from, List<ModelStats.Span> wholeSpans) {
        return entries.stream()
                .map(entry -> VersionHistory.of(
                        entry.label,
                        entry.replaced,
                        entry.firstSecond,
                        entry.window == whole ? wholeSpans : entry.window.spans(oldest),
                        from))
                .toList();
    }

    /** Returns what the model and its versions have added since {@link #markSaved}. */
    List<Rollup> unsaved(HistoryKey model) {
        List<Rollup> rollups = new ArrayList<>(1);
        if (entries.isEmpty() || ownWindows() > 0) {
            whole.unsaved().ifPresent(stats -> rollups.add(new Rollup(model, true, stats)));
        }
        for (Entry entry : entries) {
            HistoryKey key = new HistoryKey(model.name(), entry.label, model.isVModel());
            entry.window.unsaved().ifPresent(stats -> rollups.add(new Rollup(key, entry.window == whole, stats)));
        }
        return rollups;
    }

    void markSaved(HistoryBudget budget) {
        whole.markSaved(budget);
        entries.forEach(entry -> entry.window.markSaved(budget));
    }

    private void setWindow(int index, RecentWindow window) {
        Entry entry = entries.get(index);
        entries.set(index, new Entry(entry.label, entry.replaced, entry.firstSecond, window));
    }
}
