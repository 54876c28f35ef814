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
 * Decides which errands go to a worker now. As a rule a run goes at once and a load when it has a thread. Suspects of a
 * crash are on trial: they go one at a time, while the others are held back. Not thread-safe.
 */
public final class CrashIsolationGate<T extends CrashIsolationGate.Task> {
    /** How long the others are held back for the suspects of one crash, unless one needs {@link Isolation#FULL}. */
    public static final long HOLD_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final int loadsAtOnce;
    private final Set<T> inFlight = new LinkedHashSet<>();

    // The dispatcher bounds the runs, and each model has one load at a time.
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

    /** True if this begins a time of patience, after which {@link #release} must be called. */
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

    /** The errands to send now, which then count as under way. */
    public List<T> release(long now) {
        List<T> released = new ArrayList<>(1);
        if (isolated != null
                && isolated.isLoad()
                && !isHolding(now)
                && suspects.stream().anyMatch(next -> !next.isLoad())) {
            // A run that waits here holds a compute slot, so a slow load gives up its trial.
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

    /** False if it was not under way. */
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

    /** False unless it was still held back. */
    public boolean withdraw(T task) {
        return runs.remove(task) || suspects.remove(task) || loads.remove(task);
    }

    /** Whether a crash now could be laid to the errand on trial. */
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
