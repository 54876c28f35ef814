package dev.glasshive.core.observe.history;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What one model's requests have done since the incident detector last asked. These few counts let it pass over the
 * models that are well, without reading their histories. The lock of the {@link ModelStats} guards it until it is taken.
 */
public final class Activity {
    /** A shorter wait for other models is the usual price of sharing the compute slots. */
    private static final long LONG_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    int requests;
    int affected;
    int suspicious;
    long suspiciousInAll;
    int reloadWaits;
    int neighbourWaits;
    int crashes;
    long slotNanos;
    boolean longQueue;

    @Nullable
    Disruption disruption;

    public int requests() {
        return requests;
    }

    /** The requests that failed, had outputs that are not finite, or are known to have been too slow. */
    public int affected() {
        return affected;
    }

    /**
     * The affected requests, and those that may turn out too slow when they are compared with the model's past. This
     * count goes on until the detector has read the history.
     */
    public int suspicious() {
        return suspicious;
    }

    /** All requests that have ever counted as {@link #suspicious}. */
    public long suspiciousInAll() {
        return suspiciousInAll;
    }

    /** The requests that waited for a load after a recent {@link #disruption}. */
    public int reloadWaits() {
        return reloadWaits;
    }

    public @Nullable Disruption disruption() {
        return disruption;
    }

    /** The requests that spent most of their time, and a long one, waiting for other models' runs. */
    public int neighbourWaits() {
        return neighbourWaits;
    }

    /** The requests whose inputs were blamed for a worker's death. */
    public int crashes() {
        return crashes;
    }

    public boolean hadLongQueue() {
        return longQueue;
    }

    public long slotNanos() {
        return slotNanos;
    }

    static boolean isHeldUpByNeighbours(Timeline timeline) {
        return timeline.neighbourNanos() >= Math.max(LONG_WAIT_NANOS, timeline.totalNanos() / 2);
    }

    /** Returns a copy, and starts again from zero. */
    Activity take() {
        Activity taken = new Activity();
        taken.requests = requests;
        taken.affected = affected;
        taken.suspicious = suspicious;
        taken.suspiciousInAll = suspiciousInAll;
        taken.reloadWaits = reloadWaits;
        taken.neighbourWaits = neighbourWaits;
        taken.crashes = crashes;
        taken.slotNanos = slotNanos;
        taken.longQueue = longQueue;
        longQueue = false;
        taken.disruption = disruption;
        requests = 0;
        affected = 0;
        reloadWaits = 0;
        neighbourWaits = 0;
        crashes = 0;
        slotNanos = 0;
        return taken;
    }
}
