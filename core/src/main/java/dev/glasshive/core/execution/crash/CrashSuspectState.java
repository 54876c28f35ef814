package dev.glasshive.core.execution.crash;

import com.google.errorprone.annotations.concurrent.GuardedBy;

/** How strongly one request or load is suspected of having killed workers. Thread-safe. */
public final class CrashSuspectState {
    @GuardedBy("this")
    private Level level = Level.NONE;

    @GuardedBy("this")
    private boolean crashed;

    @GuardedBy("this")
    private boolean settled;

    @GuardedBy("this")
    private boolean hasDetachedRetry;

    private enum Level {
        NONE,
        /** The work was in flight at one kill, which is hardly evidence. */
        KILLED_ONCE,
        SUSPECT,
        PRIME_SUSPECT
    }

    public synchronized Isolation isolation() {
        return switch (level) {
            case NONE, KILLED_ONCE -> Isolation.NONE;
            case SUSPECT -> Isolation.BRIEF;
            case PRIME_SUSPECT -> Isolation.FULL;
        };
    }

    /**
     * Records a worker's death. Returns true if the work is to blame: it was alone at a second crash or a fourth kill.
     */
    public synchronized boolean isProvenBy(WorkerLoss loss) {
        if (loss.involvement() == WorkerLoss.Involvement.NONE) {
            return false;
        }
        boolean crash = loss.involvement() == WorkerLoss.Involvement.CRASH;
        if (loss.wasAlone() && (crash || level == Level.PRIME_SUSPECT)) {
            settled = true;
            return true;
        }
        crashed |= crash;
        level = switch (level) {
            case NONE -> crash ? Level.SUSPECT : Level.KILLED_ONCE;
            case KILLED_ONCE -> Level.SUSPECT;
            case SUSPECT, PRIME_SUSPECT -> Level.PRIME_SUSPECT;
        };
        return false;
    }

    /** Records that the work has run to its end without a crash. */
    public synchronized void clear() {
        settled = true;
    }

    /** Returns true, at most once, if the work should still be retried though its caller has gone. */
    public synchronized boolean claimDetachedRetry() {
        boolean needed = crashed && !settled && !hasDetachedRetry;
        hasDetachedRetry |= needed;
        return needed;
    }
}
