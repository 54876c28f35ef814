package dev.glasshive.core.execution.dispatch;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Finds the queues that wait for a slot at several scans in a row. Not thread-safe. */
final class BacklogDetector {
    static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int SCANS_IN_A_ROW = 3;

    private Map<RunSource, Integer> streaks = Map.of();

    /** The queues that have had a spare thread since the last scan. They would be faster with a slot. */
    private final Set<RunSource> withoutSlot = new HashSet<>();

    void foundNoSlot(RunSource queue) {
        withoutSlot.add(queue);
    }

    boolean isScanDue(List<FairShare<ReplicaSlot>> shares) {
        return !withoutSlot.isEmpty() || shares.stream().anyMatch(FairShare::hasWaiting);
    }

    /** Returns the queues that have waited at another {@link #SCANS_IN_A_ROW} scans. */
    List<RunSource> scan(List<FairShare<ReplicaSlot>> shares) {
        for (FairShare<ReplicaSlot> share : shares) {
            share.forEachWaiting(slot -> withoutSlot.add(slot.set.queue));
        }
        Map<RunSource, Integer> seen = new HashMap<>();
        withoutSlot.forEach(queue -> seen.put(queue, streaks.getOrDefault(queue, 0) + 1));
        withoutSlot.clear();
        streaks = seen;
        return seen.entrySet().stream()
                .filter(streak -> streak.getValue() % SCANS_IN_A_ROW == 0)
                .map(Map.Entry::getKey)
                .toList();
    }
}
