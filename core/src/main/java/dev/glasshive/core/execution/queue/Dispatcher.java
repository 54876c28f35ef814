package dev.glasshive.core.execution.queue;

import dev.glasshive.common.Timers;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.request.Call;
import dev.glasshive.rpc.CurrentLoop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Starts a run whenever a slot is free and a queue has one. It has no thread: whoever changes something dispatches. */
public final class Dispatcher {
    private final Timers timers;
    private final AtomicBoolean dispatchDue = new AtomicBoolean();
    /** Made once, so that no want of memory can leave a dispatch due for good. */
    private final Runnable dueDispatch = this::dispatchAsDue;

    // Guarded by this object's lock, as is every queue.
    /** One for each worker's id. */
    private final List<FairShare<ReplicaSlot>> lanes;

    private final List<SlotOccupancy> occupancies;
    private final Map<BatchQueue, Delay> delayed = new HashMap<>();
    private final BacklogDetector backlogs = new BacklogDetector();
    private boolean lookDue;
    private boolean mayWait = true;

    /** A queue that waits for {@code max_batch_delay}. */
    private record Delay(long dueNanos, Timers.Alarm alarm) {}

    /** With no worker processes, the slots are the server's own. */
    public Dispatcher(int workerProcesses, int slotsEach, Timers timers) {
        this.timers = timers;
        // In the server's own process there is no round trip to hide.
        Predicate<ReplicaSlot> mayGoAhead =
                seat -> workerProcesses > 0 && (seat.lane.isCrowded() || seat.queue.gainsNothingByWaiting());
        this.lanes = Stream.generate(() -> new FairShare<>(slotsEach, mayGoAhead))
                .limit(Math.max(1, workerProcesses))
                .toList();
        this.occupancies =
                Stream.generate(SlotOccupancy::new).limit(lanes.size()).toList();
    }

    /** Stops waiting for fuller batches, since no more requests will come. */
    public void flush() {
        synchronized (this) {
            mayWait = false;
            List.copyOf(delayed.keySet()).forEach(queue -> review(queue, now()));
        }
        dispatch();
    }

    long now() {
        return timers.nanoTime();
    }

    Timers.Alarm after(long nanos, Runnable task) {
        return timers.after(nanos, task);
    }

    FairShare<ReplicaSlot> laneOf(Worker worker) {
        return lanes.get(worker.id());
    }

    SlotOccupancy occupancyOf(Worker worker) {
        return occupancies.get(worker.id());
    }

    synchronized void arrived(BatchQueue queue, long now) {
        for (ReplicaSlot seat : queue.copies().seats()) {
            seat.lane.arrived(seat.account, now);
        }
        review(queue, now);
    }

    /** Brings the queue's places in line, or its alarm, up to date. Call {@link #dispatch} after letting the lock go. */
    synchronized void review(BatchQueue queue, long now) {
        OptionalLong readyIn = queue.readyIn(now, mayWait);
        long wait = readyIn.orElse(0);
        queue.delayClock.set(wait > 0, now);
        for (ReplicaSlot seat : queue.copies().seats()) {
            seat.lane.setWaiting(seat.account, readyIn.isPresent() && wait <= 0);
        }
        Delay old = delayed.isEmpty() ? null : delayed.get(queue);
        if (old != null && (wait <= 0 || old.dueNanos() != now + wait)) {
            old.alarm().cancel();
            delayed.remove(queue);
        }
        if (wait > 0 && !delayed.containsKey(queue)) {
            delayed.put(queue, new Delay(now + wait, timers.after(wait, () -> wake(queue))));
        }
    }

    /** {@code runNanos} is empty if the run says nothing of how long the model takes. */
    void finished(ReplicaSlot seat, OptionalLong runNanos, long heldNanos) {
        giveBack(seat, runNanos, heldNanos);
        dispatch();
    }

    /** Requests that one turn of an event loop reads have arrived together, so they should run together. */
    void dispatchAfterTurn() {
        if (!dispatchDue.get() && dispatchDue.compareAndSet(false, true)) {
            CurrentLoop.afterTurn(dueDispatch);
        }
    }

    void dispatch() {
        while (true) {
            ReplicaSlot seat;
            Run run;
            Batch.Pace pace;
            List<Call> expired;
            synchronized (this) {
                long now = now();
                seat = next(now);
                if (seat == null) {
                    watchBacklogs();
                    return;
                }
                expired = new ArrayList<>(0);
                pace = seat.lane.paceOf(seat.account);
                run = seat.queue.take(seat, now, expired);
                if (run != null) {
                    seat.lane.start(seat.account, now);
                    seat.occupancy.started(seat.queue.name);
                }
                review(seat.queue, now);
            }
            expired.forEach(Call::expire);
            if (run != null && !run.start(pace)) {
                giveBack(seat, OptionalLong.empty(), 0);
            }
        }
    }

    private void dispatchAsDue() {
        dispatchDue.set(false);
        dispatch();
    }

    /** The turn of the least loaded worker that has one. */
    private @Nullable ReplicaSlot next(long now) {
        ReplicaSlot best = null;
        for (FairShare<ReplicaSlot> lane : lanes) {
            FairShare.Account<ReplicaSlot> account =
                    best == null || lane.running() < best.lane.running() ? lane.next(now) : null;
            best = account == null ? best : account.owner;
        }
        return best;
    }

    private void watchBacklogs() {
        if (lanes.size() > 1 && !lookDue && lanes.stream().anyMatch(FairShare::hasWaiting)) {
            lookDue = true;
            timers.after(BacklogDetector.INTERVAL_NANOS, this::lookAtBacklogs);
        }
    }

    private void lookAtBacklogs() {
        List<BatchQueue> found;
        synchronized (this) {
            found = backlogs.look(lanes);
            lookDue = false;
            watchBacklogs();
        }
        found.forEach(queue -> queue.owner.backlogged());
    }

    private void giveBack(ReplicaSlot seat, OptionalLong runNanos, long heldNanos) {
        boolean release;
        synchronized (this) {
            long now = now();
            seat.lane.finish(seat.account, runNanos, now);
            seat.queue.computedNanos += runNanos.orElse(0);
            seat.heldNanos += heldNanos;
            seat.occupancy.finished(seat.queue.name, heldNanos);
            review(seat.queue, now);
            release = seat.isDueForRelease();
        }
        if (release) {
            seat.copy.release();
        }
    }

    private void wake(BatchQueue queue) {
        synchronized (this) {
            Delay over = delayed.remove(queue);
            if (over != null) {
                over.alarm().cancel();
            }
            review(queue, now());
        }
        dispatch();
    }
}
