package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.execution.Batch;
import java.util.OptionalLong;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides who gets the next compute slot: of those with work, the one that has had the least compute time (start-time
 * fair queueing). Taking turns run by run would give a model with slow runs nearly all of the time. Not thread-safe.
 */
final class FairShare<T> {
    /** A run cannot be interrupted, so one that takes this long noticeably delays the models that find no slot. */
    static final long SLOW_RUN_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** For this long after another model's request, a slow model leaves one slot free. */
    static final long NEIGHBOUR_WINDOW_NANOS = TimeUnit.SECONDS.toNanos(10);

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
        private long lastStart;

        Account(T owner) {
            this.owner = owner;
        }

        boolean isRunning() {
            return running > 0;
        }
    }

    private final int slots;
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
     * The compute time of the last account to be served. An account that was idle is raised to it, and so earns no
     * credit.
     */
    private long virtualTime;

    private @Nullable Account<T> lastToArrive;
    private long lastArrival;
    private OptionalLong lastArrivalOfAnother = OptionalLong.empty();

    /** Quick runs that pass {@code maySendAhead} are started before a slot is free, to hide the trip to the worker. */
    FairShare(int slots, Predicate<T> maySendAhead) {
        this.maySendAhead = maySendAhead;
        this.slots = slots;
        this.free = slots;
    }

    int running() {
        return slots - free;
    }

    /** The pace of the run that an account is about to start. */
    Batch.Pace paceOf(Account<T> account) {
        if (free <= 0) {
            return Batch.Pace.AHEAD;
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

    void forEachWaiting(Consumer<T> action) {
        waiting.forEach(account -> action.accept(account.owner));
    }

    void arrived(Account<T> account, long now) {
        if (lastToArrive != null && lastToArrive != account) {
            lastArrivalOfAnother = OptionalLong.of(lastArrival);
        }
        lastToArrive = account;
        lastArrival = now;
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
        if (free > 0) {
            for (Account<T> account : waiting) {
                if (!mustLeaveLastSlot(account, now)) {
                    return account;
                }
            }
        } else if (free > -MAX_AHEAD && !waiting.isEmpty() && now - lastProgress < SLOW_RUN_NANOS) {
            Account<T> first = waiting.first();
            if (expectedNanos + first.lastRunNanos <= slots * AHEAD_NANOS && maySendAhead.test(first.owner)) {
                return first;
            }
        }
        return null;
    }

    /** Gives a slot to an account, and marks the account as not waiting. */
    void start(Account<T> account, long now) {
        setWaiting(account, false);
        virtualTime = account.usedNanos - virtualTime > 0 ? account.usedNanos : virtualTime;
        lastProgress = free > 0 ? now : lastProgress;
        free--;
        expectedNanos += account.lastRunNanos;
        account.running++;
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
        account.running--;
        free++;
    }

    private boolean mustLeaveLastSlot(Account<T> account, long now) {
        if (account.running == 0 || account.running < slots - 1) {
            return false;
        }
        boolean slow = Math.max(account.lastRunNanos, now - account.lastStart) >= SLOW_RUN_NANOS;
        OptionalLong neighbour = account == lastToArrive ? lastArrivalOfAnother : OptionalLong.of(lastArrival);
        return slow && neighbour.isPresent() && now - neighbour.getAsLong() < NEIGHBOUR_WINDOW_NANOS;
    }
}
