package dev.glasshive.core.observe.incident;

import dev.glasshive.core.observe.history.Activity;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Which models have used the server in the last few scans. It is used by one thread. */
final class RecentLoad {
    /** A model that had this many requests a second, or kept this many slots busy, can starve the others of CPU. */
    private static final double HEAVY_RATE = 200;

    private static final double HEAVY_SLOTS = 0.5;

    private static final int CRASH_REMEMBERED_SECONDS = 30;

    /** Halved in each scan, so that in a steady state a value is twice one scan's. */
    private final Map<String, Double> slotSeconds = new HashMap<>();

    private Optional<String> busiest = Optional.empty();
    private Optional<String> crasher = Optional.empty();
    private int crashSecond;
    private long requests;

    void update(Map<ModelStats, Activity> active, int now) {
        slotSeconds.replaceAll((name, seconds) -> seconds / 2);
        slotSeconds.values().removeIf(seconds -> seconds < 0.001);
        crasher = crasher.filter(name -> now - crashSecond < CRASH_REMEMBERED_SECONDS);
        busiest = Optional.empty();
        requests = 0;
        double most = 1;
        for (Map.Entry<ModelStats, Activity> entry : active.entrySet()) {
            HistoryKey key = entry.getKey().key();
            Activity activity = entry.getValue();
            if (key.isVModel()) {
                continue;
            }
            requests += activity.requests();
            slotSeconds.merge(key.name(), activity.slotNanos() / 1e9, Double::sum);
            double load = Math.max(activity.requests() / HEAVY_RATE, activity.slotNanos() / 1e9 / HEAVY_SLOTS)
                    / (IncidentDetector.PERIOD.toMillis() / 1e3);
            if (load > most) {
                most = load;
                busiest = Optional.of(key.name());
            }
            if (activity.crashes() > 0) {
                crasher = Optional.of(key.name());
                crashSecond = now;
            }
        }
    }

    Map<String, Double> slotSeconds() {
        return slotSeconds;
    }

    /** The requests to all models in the last scan. */
    long requests() {
        return requests;
    }

    /** The model with the heaviest load in the last scan, if that load is heavy. */
    Optional<String> busiest() {
        return busiest;
    }

    /** The model whose input has lately been blamed for a worker's death. */
    Optional<String> crasher() {
        return crasher;
    }
}
