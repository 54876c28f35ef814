package dev.glasshive.core.execution.dispatch;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Finds the queues that wait for a slot at several scans in a row. Not thread-safe. */
final class BacklogDetector {
    static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int SCANS_IN_A_ROW = 3;

    private Map<RunSource, Integer> streaks = Map.of();

    /** Returns the queues that have waited at another {@link #SCANS_IN_A_ROW} scans. */
    List<RunSource> scan(List<FairShare<ReplicaSlot>> shares) {
        Map<RunSource, Integer> seen = new HashMap<>();
        for (FairShare<ReplicaSlot> share : shares) {
            share.forEachWaiting(slot -> seen.put(slot.set.queue, streaks.getOrDefault(slot.set.queue, 0) + 1));
        }
        streaks = seen;
        return seen.entrySet().stream()
                .filter(streak -> streak.getValue() % SCANS_IN_A_ROW == 0)
                .map(Map.Entry::getKey)
                .toList();
    }
}
