package dev.glasshive.core.observe.storage;

import dev.glasshive.core.observe.history.ModelStats.Snapshot;
import dev.glasshive.core.observe.history.ModelStats.Span;
import dev.glasshive.core.observe.history.Rollup;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Puts the stored rollups of one history before what memory has of it. */
final class SnapshotBuilder {
    /** A report shows this many versions at most, the last that were first called. */
    private static final int MAX_VERSIONS = 32;

    private final String label;
    private final int fromSecond;
    private final List<Integer> changeSeconds;
    private final List<Span> spans = new ArrayList<>();
    private final Map<String, List<Span>> spansByVersion = new LinkedHashMap<>();

    /** {@code label} is that of the one version that is wanted, or empty for all. {@code changeSeconds} are the times of the model's marks. */
    SnapshotBuilder(String label, int fromSecond, List<Integer> changeSeconds) {
        this.changeSeconds = changeSeconds;
        this.label = label;
        this.fromSecond = fromSecond;
    }

    /** Takes one period's rollups. Periods come oldest first. */
    void add(int firstSecond, int lastSecond, List<Rollup> rollups) {
        Span wanted = new Span(firstSecond, lastSecond, new WindowStats());
        boolean any = false;
        for (Rollup rollup : rollups) {
            String version = rollup.key().version();
            if (label.isEmpty() ? rollup.inTotal() : label.equals(version)) {
                rollup.stats().addTo(wanted.stats());
                any = true;
            }
            if (!version.isEmpty()) {
                spansByVersion
                        .computeIfAbsent(version, unused -> new ArrayList<>())
                        .add(new Span(firstSecond, lastSecond, rollup.stats().unpack()));
            }
        }
        if (any) {
            spans.add(wanted);
        }
    }

    /** {@code later} holds the requests that came after all the periods. Its figures are added to. */
    Snapshot followedBy(Snapshot later) {
        spans.forEach(span -> (span.lastSecond() >= fromSecond ? later.now() : later.before()).add(span.stats()));
        List<Span> all = new ArrayList<>(spans);
        all.addAll(later.spans());
        List<VersionHistory> versions = new ArrayList<>(later.versions());
        spansByVersion.forEach((version, own) -> {
            VersionHistory earlier = VersionHistory.of(version, false, startOf(version, own.get(0)), own, fromSecond);
            IntStream.range(0, versions.size())
                    .filter(i -> versions.get(i).label().equals(version))
                    .findFirst()
                    .ifPresentOrElse(i -> versions.set(i, versions.get(i).after(earlier)), () -> versions.add(earlier));
        });
        versions.sort(Comparator.comparingInt(VersionHistory::firstSecond));
        return new Snapshot(
                later.now(),
                later.before(),
                later.slow(),
                later.failed(),
                all,
                versions.subList(Math.max(0, versions.size() - MAX_VERSIONS), versions.size()));
    }

    /** A period can be hours long, and the mark of a release says when in it the version came. */
    private int startOf(String version, Span first) {
        boolean hasPredecessor = !spansByVersion.keySet().iterator().next().equals(version);
        return changeSeconds.stream()
                .filter(second -> hasPredecessor && second >= first.firstSecond() && second <= first.lastSecond())
                .findFirst()
                .orElse(first.firstSecond());
    }
}
