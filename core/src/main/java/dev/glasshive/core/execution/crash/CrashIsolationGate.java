package dev.glasshive.core.execution.crash;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which tasks go to a worker now. Normally a run goes at once, and a load when a thread is free. Tasks that are
 * suspected of a crash go one at a time while the others are held back, so that the next crash has only one possible
 * cause. Not thread-safe.
 */
public final class CrashIsolationGate<T extends CrashIsolationGate.Task> {
    /** How long other tasks are held back for the suspects of one crash, unless one needs {@link Isolation#FULL}. */
    public static final long HOLD_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final int loadsAtOnce;
    private final Set<T> inFlight = new LinkedHashSet<>();

    // These queues are bounded: the dispatcher limits the runs, and each model has one load at a time.
    private final Deque<T> runs = new ArrayDeque<>();
    private final Deque<T> loads = new ArrayDeque<>();
    private final Deque<T> suspects = new ArrayDeque<>();

    private int loading;
    private @Nullable T isolated;
    private OptionalLong lastSuspectActivity = OptionalLong.empty();
    private long holdEndNanos;

    /** A run or a load. */
    public interface Task {
        Isolation isolation();

        boolean isLoad();
    }

    public CrashIsolationGate(int loadsAtOnce) {
        this.loadsAtOnce = loadsAtOnce;
    }

    /**
     * Adds a task. Returns true if this begins a hold, in which case {@link #release} is due after {@link #HOLD_NANOS}.
     */
    public boolean add(T task, long now) {
        if (task.isolation() == Isolation.NONE) {
            (task.isLoad() ? loads : runs).add(task);
            return false;
        }
        boolean begins = isolated == null
                && suspects.isEmpty()
                && (lastSuspectActivity.isEmpty() || now - lastSuspectActivity.getAsLong() >= HOLD_NANOS);
        if (begins) {
            holdEndNanos = now + HOLD_NANOS;
        }
        lastSuspectActivity = OptionalLong.of(now);
        if (task.isolation() == Isolation.FULL) {
            suspects.addFirst(task);
        } else {
            suspects.addLast(task);
        }
        return begins;
    }

    /** Returns the tasks to send now, which then count as in flight. */
    public List<T> release(long now) {
        List<T> released = new ArrayList<>(1);
        if (isolated != null
                && isolated.isLoad()
                && !isHolding(now)
                && suspects.stream().anyMatch(next -> !next.isLoad())) {
            // A run that waits here holds a compute slot, so a slow load loses its turn to be alone.
            isolated = null;
        }
        if (isolated == null && !suspects.isEmpty() && (inFlight.isEmpty() || !isHolding(now))) {
            isolated = start(suspects, released);
        }
        if (!isHolding(now)) {
            while (!runs.isEmpty()) {
                start(runs, released);
            }
            while (!loads.isEmpty() && loading < loadsAtOnce) {
                start(loads, released);
            }
        }
        return released;
    }

    /** Removes a task that was sent. Returns false if it is not in flight. */
    public boolean ended(T task, long now) {
        if (!inFlight.remove(task)) {
            return false;
        }
        loading -= task.isLoad() ? 1 : 0;
        if (task == isolated) {
            isolated = null;
            lastSuspectActivity = OptionalLong.of(now);
        }
        return true;
    }

    /** Removes a task that is held back. Returns false if it is not. */
    public boolean withdraw(T task) {
        return runs.remove(task) || suspects.remove(task) || loads.remove(task);
    }

    /** Whether the only task in flight is a suspect, so that a crash now would prove it guilty. */
    public boolean isSuspectAlone() {
        return isolated != null && inFlight.size() == 1;
    }

    public List<T> inFlight() {
        return List.copyOf(inFlight);
    }

    public List<T> heldBack() {
        return Stream.of(suspects, runs, loads).flatMap(Deque::stream).toList();
    }

    public void clear() {
        Stream.of(inFlight, suspects, runs, loads).forEach(Collection::clear);
    }

    private boolean isHolding(long now) {
        T suspect = isolated == null ? suspects.peek() : isolated;
        return suspect != null && (suspect.isolation() == Isolation.FULL || now - holdEndNanos < 0);
    }

    private T start(Deque<T> from, List<T> released) {
        T task = from.remove();
        inFlight.add(task);
        loading += task.isLoad() ? 1 : 0;
        released.add(task);
        return task;
    }
}
