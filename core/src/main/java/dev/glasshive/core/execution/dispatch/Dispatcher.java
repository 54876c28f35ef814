package dev.glasshive.core.execution.dispatch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.request.Call;
import dev.glasshive.rpc.CurrentLoop;
import dev.glasshive.time.Timers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Starts a run whenever a slot is free and a queue has work. It has no thread of its own: a thread that changes a queue
 * calls {@link #update} under the lock, and {@link #dispatch} after releasing it.
 *
 * <p>This object's lock also guards every queue. Lock order: this lock comes before that of a call, a merge verdict, a
 * suspect's state, the timers and the metrics. It is never held around a call to a replica or to a queue's model.
 */
public final class Dispatcher {
    /** A thread that works off a backlog of inline runs would neglect its connections, so it hands over after this many. */
    private static final int INLINE_RUNS_IN_A_ROW = 8;

    private final Timers timers;
    private final int workerProcesses;
    private final int spareThreads;
    private final AtomicBoolean dispatchScheduled = new AtomicBoolean();

    /** Allocated in advance, so that an OutOfMemoryError cannot leave {@link #dispatchScheduled} set for good. */
    private final Runnable scheduledDispatch = this::runScheduledDispatch;

    /** Indexed by worker id, as is {@link #occupancies}. Then come the server's own process, and the pools' workers. */
    @GuardedBy("this")
    private final List<FairShare<ReplicaSlot>> shares = new ArrayList<>();

    @GuardedBy("this")
    private final List<SlotOccupancy> occupancies = new ArrayList<>();

    /** The index in {@link #shares} of each pool's worker that has had a replica, by its id. */
    @GuardedBy("this")
    private final Map<Integer, Integer> poolIndexes = new HashMap<>();

    /** A backlog is answered with a replica on another worker, so with one worker there is nothing to scan for. */
    @GuardedBy("this")
    private boolean scansBacklogs;

    @GuardedBy("this")
    private final Map<ReplicaSet, Delay> delayed = new HashMap<>();

    @GuardedBy("this")
    private final BacklogDetector backlogs = new BacklogDetector();

    @GuardedBy("this")
    private boolean scanScheduled;

    @GuardedBy("this")
    private boolean spareCheckScheduled;

    @GuardedBy("this")
    private boolean mayDelay = true;

    /** The end of a queue's wait for {@code max_batch_delay}. */
    private record Delay(long dueNanos, Timers.Alarm alarm) {}

    /** The server's own process has as many slots and spare threads as each worker process. */
    public Dispatcher(int workerProcesses, int slotsEach, int spareThreads, Timers timers) {
        this.spareThreads = spareThreads;
        this.timers = timers;
        this.workerProcesses = workerProcesses;
        this.scansBacklogs = workerProcesses > 1;
        // Sending a run ahead hides the trip to a worker, and the server's own process has no such trip.
        for (int i = 0; i <= workerProcesses; i++) {
            addWorker(slotsEach, i < workerProcesses ? Dispatcher::maySendAhead : slot -> false);
        }
    }

    public Timers timers() {
        return timers;
    }

    /** Whether any queue is ready and finds no slot. */
    public synchronized boolean hasWaiting() {
        return shares.stream().anyMatch(FairShare::isExhausted);
    }

    /** Stops waiting for fuller batches, since no more requests will come. */
    public void flush() {
        synchronized (this) {
            mayDelay = false;
            List.copyOf(delayed.keySet()).forEach(set -> update(set, timers.nanoTime()));
        }
        dispatch();
    }

    /** Asks a queue that has changed when it is ready, and makes it compete for slots or sets its alarm. */
    public synchronized void update(ReplicaSet set, long now) {
        OptionalLong readyIn = set.queue.readyIn(now, mayDelay);
        long wait = readyIn.orElse(0);
        set.delayClock.set(wait > 0, now);
        set.ownLimitClock.set(readyIn.isPresent() && set.isAtOwnLimit(), now);
        for (ReplicaSlot slot : set.slots) {
            slot.share.setWaiting(slot.account, readyIn.isPresent() && wait <= 0 && set.hasRoom());
        }
        Delay old = delayed.isEmpty() ? null : delayed.get(set);
        if (old != null && (wait <= 0 || old.dueNanos() != now + wait)) {
            old.alarm().cancel();
            delayed.remove(set);
        }
        if (wait > 0 && !delayed.containsKey(set)) {
            delayed.put(set, new Delay(now + wait, timers.after(wait, () -> endDelay(set))));
        }
    }

    /**
     * Frees the slot of a run that has ended. A {@link #dispatch} must follow.
     *
     * @param runNanos the compute time, or empty if the run did not take place
     * @param heldNanos the compute time plus the trip to the worker
     */
    public void free(ReplicaSlot slot, OptionalLong runNanos, long heldNanos) {
        boolean release;
        synchronized (this) {
            long now = timers.nanoTime();
            slot.share.finish(slot.account, runNanos, now);
            slot.set.running--;
            slot.set.computedNanos += runNanos.orElse(0);
            slot.heldNanos += heldNanos;
            slot.occupancy.finished(slot.set.model, heldNanos);
            update(slot.set, now);
            release = slot.claimRelease();
        }
        if (release) {
            slot.replica.release();
        }
    }

    /** Dispatches once this event loop has read all that is ready, so that requests that arrive together can merge. */
    public void dispatchAfterTurn() {
        if (!dispatchScheduled.get() && dispatchScheduled.compareAndSet(false, true)) {
            CurrentLoop.afterTurn(scheduledDispatch);
        }
    }

    /** Starts runs until no slot is free or no queue is ready. The caller must hold no lock. */
    public void dispatch() {
        for (int startedHere = 0; ; ) {
            ReplicaSlot slot;
            RunSource.PendingRun run;
            Batch.Pace pace;
            List<Call> expired;
            synchronized (this) {
                long now = timers.nanoTime();
                slot = next(now);
                if (slot == null) {
                    scheduleBacklogScan();
                    scheduleSpareCheck();
                    return;
                }
                expired = new ArrayList<>(0);
                boolean here = slot.share == shares.get(workerProcesses);
                pace = here && ++startedHere > INLINE_RUNS_IN_A_ROW
                        ? Batch.Pace.OFFLOADED
                        : slot.share.paceOf(slot.account, now);
                run = slot.set.queue.take(slot, now, expired);
                if (run != null) {
                    slot.share.start(slot.account, now);
                    slot.set.running++;
                    slot.occupancy.started(slot.set.model);
                    if (pace == Batch.Pace.SPARE && scansBacklogs) {
                        backlogs.foundNoSlot(slot.set.queue);
                    }
                }
                update(slot.set, now);
            }
            expired.forEach(Call::expire);
            if (run != null && !run.start(pace)) {
                free(slot, OptionalLong.empty(), 0);
            }
        }
    }

    synchronized ReplicaSlot newSlot(ReplicaSet set, Replica replica) {
        Worker worker = replica.worker();
        int index = worker.id() == Worker.SERVER ? workerProcesses : worker.id();
        Optional<WorkerPool> pool = worker.pool();
        if (pool.isPresent()) {
            scansBacklogs |= pool.get().size() > 1;
            index = poolIndexes.computeIfAbsent(
                    worker.id(), id -> addWorker(WorkerPool.SLOTS, Dispatcher::maySendAhead));
        }
        return new ReplicaSlot(set, replica, shares.get(index), occupancies.get(index));
    }

    /** Returns its index. */
    private synchronized int addWorker(int slots, Predicate<ReplicaSlot> maySendAhead) {
        shares.add(new FairShare<>(slots, spareThreads, maySendAhead));
        occupancies.add(new SlotOccupancy());
        return shares.size() - 1;
    }

    private static boolean maySendAhead(ReplicaSlot slot) {
        return slot.share.isCrowded() || slot.set.queue.gainsNothingByWaiting();
    }

    private void runScheduledDispatch() {
        dispatchScheduled.set(false);
        dispatch();
    }

    /** The replica whose turn it is, on the least busy worker that can start a run. */
    @GuardedBy("this")
    private @Nullable ReplicaSlot next(long now) {
        ReplicaSlot best = null;
        for (FairShare<ReplicaSlot> share : shares) {
            FairShare.Account<ReplicaSlot> account =
                    best == null || share.running() < best.share.running() ? share.next(now) : null;
            best = account == null ? best : account.owner;
        }
        return best;
    }

    @GuardedBy("this")
    private void scheduleBacklogScan() {
        if (scansBacklogs && !scanScheduled && backlogs.isScanDue(shares)) {
            scanScheduled = true;
            timers.after(BacklogDetector.INTERVAL_NANOS, this::scanBacklogs);
        }
    }

    /** A run becomes a long one without any event, so the clock has to start the spare threads. */
    @GuardedBy("this")
    private void scheduleSpareCheck() {
        for (int i = 0; !spareCheckScheduled && i < shares.size(); i++) {
            if (shares.get(i).awaitsSpare()) {
                spareCheckScheduled = true;
                timers.after(FairShare.SLICE_NANOS, this::checkSpares);
            }
        }
    }

    private void checkSpares() {
        synchronized (this) {
            spareCheckScheduled = false;
        }
        dispatch();
    }

    private void scanBacklogs() {
        List<RunSource> found;
        synchronized (this) {
            found = backlogs.scan(shares);
            scanScheduled = false;
            scheduleBacklogScan();
        }
        found.forEach(RunSource::backlogged);
    }

    private void endDelay(ReplicaSet set) {
        synchronized (this) {
            Delay over = delayed.remove(set);
            if (over != null) {
                over.alarm().cancel();
            }
            update(set, timers.nanoTime());
        }
        dispatch();
    }
}
