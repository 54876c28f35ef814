package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.execution.Batch;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides who gets the next compute slot: of those with work, the one that has had the least compute time (start-time
 * fair queueing). Taking turns run by run would give a model with slow runs nearly all of the time.
 *
 * <p>A run cannot be interrupted, but the kernel can share a core between two. So a model that would wait for runs much
 * longer than its own gets a spare thread instead. Not thread-safe.
 */
final class FairShare<T> {
    /** What an account's first run is expected to take. No run is sent ahead to a worker that has ended none for this long. */
    static final long SLOW_RUN_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** Every model waits for runs that are shorter than this. */
    static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(4);

    /** The limits on runs that are sent before a slot is free: their number, and their expected time for each slot. */
    static final int MAX_AHEAD = 32;

    static final long AHEAD_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    /** One competitor's compute time and runs. */
    static final class Account<T> {
        final T owner;
        private long usedNanos;
        private long sequence;
        private boolean waiting;
        private int running;

        /** What is charged in advance for the runs in flight, so that a slow model cannot take every slot unpaid. */
        private long prepaidNanos;

        private long lastRunNanos = SLOW_RUN_NANOS;
        private boolean hasRun;
        private long lastStart;

        Account(T owner) {
            this.owner = owner;
        }

        boolean isRunning() {
            return running > 0;
        }

        /** How long its runs in flight are likely to take, at the least. */
        private long lengthNanos(long now) {
            return Math.max(now - lastStart, hasRun ? lastRunNanos : 0);
        }

        /** It waits for runs that are shorter than this. Models of about one speed thus take turns in the slots. */
        private long toleratedNanos() {
            return Math.max(SLICE_NANOS, 2 * lastRunNanos);
        }
    }

    private final int slots;
    private final int spareThreads;
    /** The accounts that have runs in flight. */
    private final List<Account<T>> active = new ArrayList<>();

    private final TreeSet<Account<T>> waiting = new TreeSet<>((a, b) ->
            a.usedNanos != b.usedNanos ? Long.signum(a.usedNanos - b.usedNanos) : Long.compare(a.sequence, b.sequence));
    private final Predicate<T> maySendAhead;

    /** The free slots. This is negative while runs have been sent ahead. */
    private int free;

    /** How long the runs in flight are expected to take in all. */
    private long expectedNanos;

    private long lastProgress;
    private long nextSequence;

    /**
     * The compute time that an account which always has work has had. An account that was idle is raised to it, and so earns no
     * credit.
     */
    private long virtualTime;

    /** Quick runs that pass {@code maySendAhead} are started before a slot is free, to hide the trip to the worker. */
    FairShare(int slots, int spareThreads, Predicate<T> maySendAhead) {
        this.spareThreads = spareThreads;
        this.maySendAhead = maySendAhead;
        this.slots = slots;
        this.free = slots;
    }

    int slots() {
        return slots;
    }

    int running() {
        return slots - free;
    }

    /** The pace of the run that an account is about to start. */
    Batch.Pace paceOf(Account<T> account, long now) {
        if (free <= 0) {
            return mayTakeSpare(account, now) ? Batch.Pace.SPARE : Batch.Pace.AHEAD;
        }
        return account.lastRunNanos <= AHEAD_NANOS ? Batch.Pace.QUICK : Batch.Pace.UNKNOWN;
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Whether so many accounts wait that the next one's batch would seldom grow by waiting longer. */
    boolean isCrowded() {
        return waiting.size() > slots;
    }

    boolean isExhausted() {
        return free <= 0 && !waiting.isEmpty();
    }

    void forEachWaiting(Consumer<T> action) {
        waiting.forEach(account -> action.accept(account.owner));
    }

    /** Whether time alone could give a waiting account a spare thread. */
    boolean awaitsSpare() {
        if (free > 0 || -free >= spareThreads) {
            return false;
        }
        for (Account<T> account : waiting) {
            if (!account.isRunning()) {
                return true;
            }
        }
        return false;
    }

    void setWaiting(Account<T> account, boolean hasWork) {
        if (hasWork && !account.waiting) {
            account.usedNanos = account.usedNanos - virtualTime < 0 ? virtualTime : account.usedNanos;
            account.sequence = nextSequence++;
            waiting.add(account);
        } else if (!hasWork && account.waiting) {
            waiting.remove(account);
        }
        account.waiting = hasWork;
    }

    /** Returns the account that should start a run now, or null if none should. */
    @Nullable
    Account<T> next(long now) {
        if (waiting.isEmpty()) {
            return null;
        }
        Account<T> first = waiting.first();
        if (free > 0) {
            return first;
        }
        int longRuns = runsLongerThan(SLICE_NANOS, now);
        if (longRuns > -free) {
            for (Account<T> account : waiting) {
                if (mayTakeSpare(account, now)) {
                    return account;
                }
            }
        }
        boolean hasRoomAhead = free > -MAX_AHEAD
                && now - lastProgress < SLOW_RUN_NANOS
                && expectedNanos + first.lastRunNanos <= slots * AHEAD_NANOS;
        return hasRoomAhead && longRuns == 0 && maySendAhead.test(first.owner) ? first : null;
    }

    /** Gives a slot to an account, and marks the account as not waiting. */
    void start(Account<T> account, long now) {
        setWaiting(account, false);
        virtualTime = account.usedNanos - virtualTime > 0 ? account.usedNanos : virtualTime;
        lastProgress = free > 0 ? now : lastProgress;
        free--;
        expectedNanos += account.lastRunNanos;
        if (account.running++ == 0) {
            active.add(account);
        }
        account.lastStart = now;
        account.usedNanos += account.lastRunNanos;
        account.prepaidNanos += account.lastRunNanos;
    }

    /** Takes a slot back, and marks the account as not waiting. */
    void finish(Account<T> account, OptionalLong runNanos, long now) {
        setWaiting(account, false);
        long refund = account.prepaidNanos / account.running;
        account.prepaidNanos -= refund;
        expectedNanos -= refund;
        lastProgress = runNanos.isPresent() ? now : lastProgress;

        // A run costs at least 1 ns, so that the accounts still take turns when the clock is too coarse to measure one.
        account.usedNanos += Math.max(1, runNanos.orElse(0)) - refund;
        account.lastRunNanos = runNanos.orElse(account.lastRunNanos);
        if (waiting.size() > 1) {
            // Otherwise a stream of accounts that each run once would all start level, and always ahead of a steady
            // one.
            virtualTime += Math.min(SLICE_NANOS, runNanos.orElse(0)) / (waiting.size() + active.size());
        }
        account.hasRun |= runNanos.isPresent();
        if (--account.running == 0) {
            active.remove(account);
        }
        free++;
    }

    /**
     * An account has one spare thread at most, and slow ones share half of them, so that neither can use them all up.
     * The runs that the account would wait for must leave a slot's worth of room.
     */
    private boolean mayTakeSpare(Account<T> account, long now) {
        boolean slow = account.lastRunNanos > SLOW_RUN_NANOS;
        return !account.isRunning()
                && -free < (slow ? spareThreads / 2 : spareThreads)
                && runsLongerThan(account.toleratedNanos(), now) > -free;
    }

    private int runsLongerThan(long nanos, long now) {
        int count = 0;
        for (int i = 0; i < active.size(); i++) {
            Account<T> account = active.get(i);
            count += account.lengthNanos(now) >= nanos ? account.running : 0;
        }
        return count;
    }
}
