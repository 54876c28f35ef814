package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Timers;
import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.crash.CrashIsolationGate;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.metrics.WorkerMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.rpc.Peer;
import dev.glasshive.worker.host.ModelHost;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One worker process that is ready: the copies that it holds, and the errands that it has been given. */
final class RemoteWorker implements Worker, QueueMeter.Probe {
    /** A run that was sent ahead comes back after about this, so that the fair shares decide again. */
    private static final long LONGEST_WAIT_AHEAD_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    final Peer peer;
    final Timers timers;
    final Duration defaultTimeout;
    final Duration grace;
    final Consumer<ChildProcess.Exit> killer;

    private final int id;
    private final WorkerMetrics.Meters meters;
    private final AtomicLong serial = new AtomicLong();
    private final AtomicBoolean recallDue = new AtomicBoolean();

    @GuardedBy("this")
    private final CrashIsolationGate<WorkerTask> gate;

    @GuardedBy("this")
    private final Set<RemoteReplica> replicas = new LinkedHashSet<>();

    @GuardedBy("this")
    private int runs;

    @GuardedBy("this")
    private int requests;

    /** What is told to errands that come too late. */
    @GuardedBy("this")
    private @Nullable WorkerLoss death;

    RemoteWorker(
            int id,
            Peer peer,
            int slots,
            Duration defaultTimeout,
            Duration grace,
            Timers timers,
            WorkerMetrics.Meters meters,
            Consumer<ChildProcess.Exit> killer) {
        this.killer = killer;
        this.id = id;
        this.peer = peer;
        this.defaultTimeout = defaultTimeout;
        this.grace = grace;
        this.timers = timers;
        this.meters = meters;
        this.gate = new CrashIsolationGate<>(ModelHost.loadsAtOnce(slots));
    }

    @Override
    public int id() {
        return id;
    }

    @Override
    public synchronized int runs() {
        return runs;
    }

    @Override
    public CompletableFuture<Replica> load(LoadSpec spec) {
        CompletableFuture<Replica> result = new CompletableFuture<>();
        Runnable send = () -> submit(new RemoteLoad(this, spec, result));
        if (spec.isolation() == Isolation.NONE) {
            send.run();
        } else {
            // The suspect runs go first. They are likelier and quicker, and would hold their slots behind a slow load.
            timers.after(CrashIsolationGate.HOLD_NANOS, send);
        }
        return result;
    }

    @Override
    public synchronized int depth() {
        return requests;
    }

    @Override
    public synchronized OptionalLong oldestArrivalNanos() {
        return Stream.concat(gate.inFlight().stream(), gate.heldBack().stream())
                .filter(task -> task.requests > 0)
                .mapToLong(task -> task.arrivalNanos)
                .reduce((a, b) -> a - b <= 0 ? a : b);
    }

    synchronized List<ModelSource> models() {
        return replicas.stream().map(RemoteReplica::source).toList();
    }

    long nextId() {
        return serial.incrementAndGet();
    }

    void submit(WorkerTask task) {
        WorkerLoss tooLate;
        List<WorkerTask> released = List.of();
        synchronized (this) {
            tooLate = death;
            if (tooLate == null) {
                if (!task.isLoad()) {
                    meters.arrived(requests);
                }
                count(task, 1);
                if (gate.add(task, task.arrivalNanos)) {
                    timers.after(CrashIsolationGate.HOLD_NANOS, this::sendReleased);
                }
                released = release(task.arrivalNanos);
            }
        }
        if (tooLate != null) {
            // Not here: its queue may still have a seat with this worker, and would call again at once, without end.
            timers.after(0, () -> task.lost(tooLate));
        }
        send(released);
    }

    void watchRunsAhead() {
        if (!recallDue.get() && recallDue.compareAndSet(false, true)) {
            timers.after(LONGEST_WAIT_AHEAD_NANOS, this::recallStaleRuns);
        }
    }

    /** The worker has answered. False if it has died meanwhile, in which case the errand has been told so. */
    boolean ended(WorkerTask task) {
        return remove(task, true);
    }

    /** False if it has been sent, or lost. */
    boolean withdraw(WorkerTask task) {
        return remove(task, false);
    }

    /** Takes note of a copy that has been loaded, or tells it that it is lost already. */
    void hold(RemoteReplica replica) {
        WorkerLoss tooLate;
        synchronized (this) {
            tooLate = death;
            if (tooLate == null) {
                replicas.add(replica);
                return;
            }
        }
        replica.lose(String.valueOf(tooLate.getMessage()));
    }

    /** False if it is lost. */
    synchronized boolean drop(RemoteReplica replica) {
        return replicas.remove(replica);
    }

    /** A run that the worker has been computing for longer than its model allows, given those that it computes now. */
    Optional<RemoteRun> findOverdue(List<Long> computing, long now) {
        return runsInFlight().stream()
                .filter(run -> computing.contains(run.id) && run.isOverdue(now))
                .findFirst();
    }

    /** Tells the copies, and then the errands, that the process has ended. {@code crashEpoch} counts the explained crashes. */
    void lose(ChildProcess.Exit exit, AtomicLong crashEpoch) {
        String how = "worker " + id + " " + exit.how();
        WorkerLoss uninvolved = new WorkerLoss(how, WorkerLoss.Involvement.NONE, false, crashEpoch.get());
        List<RemoteReplica> held;
        List<WorkerTask> inFlight;
        List<WorkerTask> heldBack;
        boolean alone;
        synchronized (this) {
            death = uninvolved;
            held = List.copyOf(replicas);
            inFlight = gate.inFlight();
            heldBack = gate.heldBack();
            alone = gate.isSuspectAlone();
            replicas.clear();
            gate.clear();
            runs = 0;
            requests = 0;
        }
        boolean explained = alone && exit.involvement() == WorkerLoss.Involvement.CRASH;
        WorkerLoss involved = new WorkerLoss(
                how, exit.involvement(), alone, explained ? crashEpoch.incrementAndGet() : crashEpoch.get());
        long now = timers.nanoTime();
        Stream.concat(inFlight.stream(), heldBack.stream()).forEach(task -> recordEnd(task, now));
        held.forEach(replica -> replica.lose(how));
        inFlight.forEach(task -> task.lost(involved));
        heldBack.forEach(task -> task.lost(uninvolved));
    }

    private boolean remove(WorkerTask task, boolean sent) {
        List<WorkerTask> released;
        long now = timers.nanoTime();
        synchronized (this) {
            if (!(sent ? gate.ended(task, now) : gate.withdraw(task))) {
                return false;
            }
            count(task, -1);
            released = release(now);
        }
        recordEnd(task, now);
        send(released);
        return true;
    }

    /** Every task that {@link #submit} has counted must pass here once, however it ends. */
    private void recordEnd(WorkerTask task, long now) {
        if (!task.isLoad()) {
            meters.left(now - task.arrivalNanos);
        }
    }

    private void send(List<WorkerTask> released) {
        for (WorkerTask task : released) {
            try {
                task.send();
            } catch (RuntimeException | Error e) {
                // On this thread, the task's end would send the next task, and so recurse while sends keep failing.
                timers.after(0, () -> {
                    if (ended(task)) {
                        task.notSent(e);
                    }
                });
            }
        }
    }

    private void recallStaleRuns() {
        recallDue.set(false);
        long stale = timers.nanoTime() - LONGEST_WAIT_AHEAD_NANOS;
        for (RemoteRun run : runsInFlight()) {
            if (run.recallIfStale(stale)) {
                watchRunsAhead();
            }
        }
    }

    private synchronized List<RemoteRun> runsInFlight() {
        return gate.inFlight().stream()
                .filter(RemoteRun.class::isInstance)
                .map(RemoteRun.class::cast)
                .toList();
    }

    private void sendReleased() {
        List<WorkerTask> released;
        synchronized (this) {
            released = release(timers.nanoTime());
        }
        send(released);
    }

    /** What is not sent to a dying worker is not suspected of its death. */
    @GuardedBy("this")
    private List<WorkerTask> release(long now) {
        return peer.closed().isDone() ? List.of() : gate.release(now);
    }

    @GuardedBy("this")
    private void count(WorkerTask task, int change) {
        runs += task.isLoad() ? 0 : change;
        requests += change * task.requests;
    }
}
