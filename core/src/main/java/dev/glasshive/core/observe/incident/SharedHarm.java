package dev.glasshive.core.observe.incident;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The harm that one culprit does to models which each suffer too little to have a regression of their own.
 */
final class SharedHarm {
    /** A full budget always costs a few reloads. Up to this share of the requests, that is how it is meant to work. */
    private static final double ACCEPTED_SHARE = 0.02;

    final HarmTracker harm;
    private final int leastModels;

    /** The harmed requests by model. */
    final Map<String, Long> byModel = new HashMap<>();

    /** The harmed requests beyond the accepted share, in the present run of scans that have had too many. */
    private double excess;

    private long harmedInScan;
    private long requestsInScan;
    private boolean significant;
    private @Nullable Culprit blamed;

    SharedHarm(int since, int leastModels) {
        this.leastModels = leastModels;
        harm = new HarmTracker(since, 0, ACCEPTED_SHARE, since);
    }

    void add(String model, int harmed, int requests) {
        byModel.merge(model, (long) harmed, Long::sum);
        harmedInScan += harmed;
        requestsInScan += requests;
    }

    /** Ends a scan. {@code otherRequests} could have been harmed too. Returns false once the harm is over. */
    boolean endScan(long otherRequests, int now) {
        long requests = Math.max(requestsInScan, otherRequests);
        harm.add(harmedInScan, requests, now);
        excess = Math.max(0, excess + (double) harmedInScan - ACCEPTED_SHARE * (double) requests);
        significant |= harm.affected() >= Onset.MIN_AFFECTED && excess >= Onset.MIN_AFFECTED / 2.0;
        harmedInScan = 0;
        requestsInScan = 0;
        return (significant || excess > 0) && !harm.hasStopped(now);
    }

    /** A crash's culprit is soon forgotten, but its harm stays that model's unless more comes afterwards. */
    Culprit blame(Culprit suspect, Culprit found, int now) {
        if (blamed == null || !found.equals(suspect) || harm.lastHarm() == now) {
            blamed = found;
        }
        return blamed;
    }

    /** Whether it is enough for an incident. */
    boolean isSignificant() {
        return significant && byModel.size() >= leastModels;
    }
}
