package dev.glasshive.core.execution.process;

import dev.glasshive.core.execution.crash.Isolation;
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
final class CrashIsolationGate {
    /** How long the others are held back for the suspects of one crash, unless one needs {@link Isolation#FULL}. */
    static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final int loadsAtOnce;
    private final Set<WorkerTask> underWay = new LinkedHashSet<>();

    // The dispatcher bounds the runs, and each model has one load at a time.
    private final Deque<WorkerTask> runs = new ArrayDeque<>();
    private final Deque<WorkerTask> loads = new ArrayDeque<>();
    private final Deque<WorkerTask> trials = new ArrayDeque<>();

    private int loading;
    private @Nullable WorkerTask onTrial;
    private OptionalLong lastTrialActivity = OptionalLong.empty();
    private long patienceEnds;

    CrashIsolationGate(int loadsAtOnce) {
        this.loadsAtOnce = loadsAtOnce;
    }

    /** True if this begins a time of patience, after which {@link #release} must be called. */
    boolean add(WorkerTask errand, long now) {
        if (errand.isolation == Isolation.NONE) {
            (errand.isLoad() ? loads : runs).add(errand);
            return false;
        }
        boolean begins = onTrial == null
                && trials.isEmpty()
                && (lastTrialActivity.isEmpty() || now - lastTrialActivity.getAsLong() >= PATIENCE_NANOS);
        if (begins) {
            patienceEnds = now + PATIENCE_NANOS;
        }
        lastTrialActivity = OptionalLong.of(now);
        if (errand.isolation == Isolation.FULL) {
            trials.addFirst(errand);
        } else {
            trials.addLast(errand);
        }
        return begins;
    }

    /** The errands to send now, which then count as under way. */
    List<WorkerTask> release(long now) {
        List<WorkerTask> released = new ArrayList<>(1);
        if (onTrial != null
                && onTrial.isLoad()
                && !isHolding(now)
                && trials.stream().anyMatch(next -> !next.isLoad())) {
            // A run that waits here holds a compute slot, so a slow load gives up its trial.
            onTrial = null;
        }
        if (onTrial == null && !trials.isEmpty() && (underWay.isEmpty() || !isHolding(now))) {
            onTrial = start(trials, released);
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
    boolean ended(WorkerTask errand, long now) {
        if (!underWay.remove(errand)) {
            return false;
        }
        loading -= errand.isLoad() ? 1 : 0;
        if (errand == onTrial) {
            onTrial = null;
            lastTrialActivity = OptionalLong.of(now);
        }
        return true;
    }

    /** False unless it was still held back. */
    boolean withdraw(WorkerTask errand) {
        return runs.remove(errand) || trials.remove(errand) || loads.remove(errand);
    }

    /** Whether a crash now could be laid to the errand on trial. */
    boolean isTrialAlone() {
        return onTrial != null && underWay.size() == 1;
    }

    List<WorkerTask> underWay() {
        return List.copyOf(underWay);
    }

    List<WorkerTask> heldBack() {
        return Stream.of(trials, runs, loads).flatMap(Deque::stream).toList();
    }

    void clear() {
        Stream.of(underWay, trials, runs, loads).forEach(Collection::clear);
    }

    private boolean isHolding(long now) {
        WorkerTask trial = onTrial == null ? trials.peek() : onTrial;
        return trial != null && (trial.isolation == Isolation.FULL || now - patienceEnds < 0);
    }

    private WorkerTask start(Deque<WorkerTask> from, List<WorkerTask> released) {
        WorkerTask errand = from.remove();
        underWay.add(errand);
        loading += errand.isLoad() ? 1 : 0;
        released.add(errand);
        return errand;
    }
}
