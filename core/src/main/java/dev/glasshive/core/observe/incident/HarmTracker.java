package dev.glasshive.core.observe.incident;

/** Counts the harm that goes on, and says when it has stopped. Times are seconds of the histories. */
final class HarmTracker {
    private static final int HEALTHY_SECONDS = 10;

    /** Without requests nothing shows that the fault is gone, so it takes longer to end. */
    private static final int SILENT_SECONDS = 30;

    /** Rare harm has ended only after this many of its usual gaps. */
    private static final int GAPS = 5;

    private static final int LONGEST_QUIET_SECONDS = 600;

    private final int since;
    private final double acceptedShare;
    private long affected;
    private long countedAhead;
    private int lastHarm;
    private long requestsSinceHarm;

    /** A CUSUM statistic: the harmed requests that the accepted share would have allowed, and that have not come. */
    private double slack;

    HarmTracker(int since, long affected, double acceptedShare, int now) {
        this.since = since;
        this.affected = affected;
        this.acceptedShare = acceptedShare;
        this.lastHarm = now;
    }

    int since() {
        return since;
    }

    long affected() {
        return affected;
    }

    int lastHarm() {
        return lastHarm;
    }

    /** Notes that so many of the requests counted so far ended during this scan, and so will be in the next one too. */
    void expectAgain(long harmed) {
        countedAhead = harmed;
    }

    /** Takes the requests of one scan. Returns whether more of them came to harm than is accepted. */
    boolean add(long harmed, long requests, int now) {
        affected += Math.max(0, harmed - countedAhead);
        countedAhead = 0;
        requestsSinceHarm += requests;
        slack = Math.max(0, slack + acceptedShare * (double) requests - (double) harmed);
        boolean tooMany = harmed > 0 && slack == 0;
        if (tooMany) {
            prolong(now);
        }
        return tooMany;
    }

    /** Notes harm that shows in no request that has ended. */
    void prolong(int now) {
        lastHarm = now;
        requestsSinceHarm = 0;
    }

    boolean hasStopped(int now) {
        long gaps = Math.min(LONGEST_QUIET_SECONDS, GAPS * (long) (lastHarm - since) / Math.max(1, affected));
        return now - lastHarm >= Math.max(gaps, requestsSinceHarm > 0 ? HEALTHY_SECONDS : SILENT_SECONDS);
    }
}
