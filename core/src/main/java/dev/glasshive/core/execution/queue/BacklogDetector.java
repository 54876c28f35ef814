package dev.glasshive.core.execution.queue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Finds the queues that keep waiting for a slot, by looking now and then. Guarded by the dispatcher's lock. */
final class BacklogDetector {
    static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int LOOKS_IN_A_ROW = 3;

    private Map<BatchQueue, Integer> streaks = Map.of();

    /** Takes one look, and returns the queues that have now been seen waiting often enough. */
    List<BatchQueue> look(List<FairShare<ReplicaSlot>> lanes) {
        Map<BatchQueue, Integer> seen = new HashMap<>();
        for (FairShare<ReplicaSlot> lane : lanes) {
            lane.forEachWaiting(seat -> seen.put(seat.queue, streaks.getOrDefault(seat.queue, 0) + 1));
        }
        streaks = seen;
        return seen.entrySet().stream()
                .filter(streak -> streak.getValue() % LOOKS_IN_A_ROW == 0)
                .map(Map.Entry::getKey)
                .toList();
    }
}
