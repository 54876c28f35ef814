package dev.glasshive.core.execution.crash;

import com.google.errorprone.annotations.concurrent.GuardedBy;

/** What the deaths of workers have shown about one request or load. Thread-safe. */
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
        /** Killed once, which says next to nothing. */
        NOTED,
        SUSPECT,
        PRIME
    }

    public synchronized Isolation isolation() {
        return switch (level) {
            case NONE, NOTED -> Isolation.NONE;
            case SUSPECT -> Isolation.BRIEF;
            case PRIME -> Isolation.FULL;
        };
    }

    /** Takes a death into account. True if the work is to blame: for a second crash, or a fourth kill, while alone. */
    public synchronized boolean isProvenBy(WorkerLoss loss) {
        if (loss.involvement() == WorkerLoss.Involvement.NONE) {
            return false;
        }
        boolean crash = loss.involvement() == WorkerLoss.Involvement.CRASH;
        if (loss.wasAlone() && (crash || level == Level.PRIME)) {
            settled = true;
            return true;
        }
        crashed |= crash;
        level = switch (level) {
            case NONE -> crash ? Level.SUSPECT : Level.NOTED;
            case NOTED -> Level.SUSPECT;
            case SUSPECT, PRIME -> Level.PRIME;
        };
        return false;
    }

    /** The work has run to its end by itself. */
    public synchronized void clear() {
        settled = true;
    }

    /** Whether it should still be tried though its caller has gone. True at most once. */
    public synchronized boolean claimDetachedRetry() {
        boolean needed = crashed && !settled && !hasDetachedRetry;
        hasDetachedRetry |= needed;
        return needed;
    }
}
