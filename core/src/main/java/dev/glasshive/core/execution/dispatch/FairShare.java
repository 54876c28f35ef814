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
    /** A run cannot be interrupted, so one that takes this long holds up whoever finds no slot. */
    static final long SLOW_RUN_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** For this long after another's request, a slow model leaves one slot free. */
    static final long NEIGHBOUR_WINDOW_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** The most runs that are sent before a slot is free, and the most work, for each slot, that they may add up to. */
    static final int MAX_AHEAD = 32;

    static final long AHEAD_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    /** One competitor's standing. */
    static final class Account<T> {
        final T owner;
        private long usedNanos;
        private long sequence;
        private boolean waiting;
        private int running;

        /** Charged in advance for the runs under way, so that a slow model cannot take every slot on credit. */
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

    /** Below 0 while runs have been sent ahead. */
    private int free;

    /** What the runs under way are expected to take. */
    private long expectedNanos;

    private long lastProgress;
    private long nextSequence;

    /** The standing of the last to be served. A newcomer starts here: idleness earns no credit. */
    private long virtualTime;

    private @Nullable Account<T> lastToArrive;
    private long lastArrival;
    private OptionalLong lastArrivalOfAnother = OptionalLong.empty();

    /** Quick runs that pass {@code maySendAhead} are started before a slot is free, to hide the way to the worker. */
    FairShare(int slots, Predicate<T> maySendAhead) {
        this.maySendAhead = maySendAhead;
        this.slots = slots;
        this.free = slots;
    }

    int running() {
        return slots - free;
    }

    /** Of the run that an account is about to start. */
    Batch.Pace paceOf(Account<T> account) {
        if (free <= 0) {
            return Batch.Pace.AHEAD;
        }
        return account.lastRunNanos <= AHEAD_NANOS ? Batch.Pace.QUICK : Batch.Pace.UNKNOWN;
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Whether so many wait that whoever is next would seldom get company by waiting longer. */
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

    /** Who should run now; null if nobody. */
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

    /** Gives a slot to an account, which then no longer counts as waiting. */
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

    /** Takes a slot back. The account then no longer counts as waiting. */
    void finish(Account<T> account, OptionalLong runNanos, long now) {
        setWaiting(account, false);
        long refund = account.prepaidNanos / account.running;
        account.prepaidNanos -= refund;
        expectedNanos -= refund;
        lastProgress = runNanos.isPresent() ? now : lastProgress;

        // At least 1, so that turns still go round when the clock is too coarse to see a run.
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
