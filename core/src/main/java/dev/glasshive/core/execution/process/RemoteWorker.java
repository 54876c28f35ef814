package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.crash.CrashIsolationGate;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.metrics.WorkerMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.link.Link;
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

/** A worker process that is ready, with the replicas that it holds and the tasks that it has been given. */
final class RemoteWorker implements Worker, QueueMeter.Probe {
    /** A run that was sent ahead and finds no slot is recalled after about this, to compete for a slot again. */
    private static final long MAX_WAIT_AHEAD_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long MAX_PING_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    final Peer peer;
    final WorkerMetrics.Meters meters;
    final Timers timers;
    final Duration defaultTimeout;
    final Duration grace;
    final Consumer<ChildProcess.Exit> killer;

    private final int id;
    private final Optional<WorkerPool> pool;
    private final AtomicLong serial = new AtomicLong();
    private final AtomicBoolean recallScheduled = new AtomicBoolean();
    private volatile CompletableFuture<?> lastPing = CompletableFuture.completedFuture(true);

    @GuardedBy("this")
    private final CrashIsolationGate<WorkerTask> gate;

    @GuardedBy("this")
    private final Set<RemoteReplica> replicas = new LinkedHashSet<>();

    /** The replicas whose unload has not been answered, oldest first. */
    @GuardedBy("this")
    private final Set<RemoteReplica> unloading = new LinkedHashSet<>();

    @GuardedBy("this")
    private int runs;

    @GuardedBy("this")
    private int requests;

    /** Set when the process has died. Tasks and replicas that come later are lost with it. */
    @GuardedBy("this")
    private @Nullable WorkerLoss death;

    RemoteWorker(
            int id,
            Optional<WorkerPool> pool,
            Peer peer,
            int slots,
            Duration defaultTimeout,
            Duration grace,
            Timers timers,
            WorkerMetrics.Meters meters,
            Consumer<ChildProcess.Exit> killer) {
        this.killer = killer;
        this.id = id;
        this.pool = pool;
        this.peer = peer;
        this.defaultTimeout = defaultTimeout;
        this.grace = grace;
        this.timers = timers;
        this.meters = meters;
        // An interpreter takes one load at a time. The others wait here, where they can still go to another worker.
        this.gate = new CrashIsolationGate<>(pool.isPresent() ? 1 : ModelHost.loadThreads(slots));
    }

    @Override
    public int id() {
        return id;
    }

    @Override
    public Optional<WorkerPool> pool() {
        return pool;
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
            // Suspect runs are tried first: they are the likelier cause, and would hold their slots behind a slow load.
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

    synchronized List<RemoteReplica> replicas() {
        return List.copyOf(replicas);
    }

    /** This grows with every load and run. */
    long lastId() {
        return serial.get();
    }

    long nextId() {
        return serial.incrementAndGet();
    }

    void submit(WorkerTask task) {
        WorkerLoss loss;
        List<WorkerTask> released = List.of();
        synchronized (this) {
            loss = death;
            if (loss == null) {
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
        if (loss != null) {
            // On this thread, a queue that still has a replica here would resubmit at once, and recurse without end.
            timers.after(0, () -> task.lost(loss));
        }
        send(released);
    }

    void sendOrFail(WorkerTask task, Runnable send) {
        try {
            send.run();
        } catch (RuntimeException | Error e) {
            // On this thread, the task's end would send the next task, and so recurse while sends keep failing.
            timers.after(0, () -> {
                if (ended(task)) {
                    task.notSent(e);
                }
            });
        }
    }

    /** Completes with whether a pool's worker answers soon. Its callers share one call while that has no answer. */
    CompletableFuture<Boolean> ping() {
        CompletableFuture<?> pong = lastPing;
        if (pong.isDone()) {
            pong = peer.call(Link.PING, Message.EMPTY, TimeUnit.DAYS.toNanos(2)).reply();
            lastPing = pong;
        }
        CompletableFuture<Boolean> answered = new CompletableFuture<>();
        Timers.Alarm limit = timers.after(MAX_PING_NANOS, () -> answered.complete(false));
        pong.thenRun(() -> {
            limit.cancel();
            answered.complete(true);
        });
        return answered;
    }

    void watchRunsAhead() {
        if (!recallScheduled.get() && recallScheduled.compareAndSet(false, true)) {
            timers.after(MAX_WAIT_AHEAD_NANOS, this::recallStaleRuns);
        }
    }

    /** Removes a task that was sent. Returns false if the worker has died meanwhile, which has ended the task. */
    boolean ended(WorkerTask task) {
        return remove(task, true);
    }

    /** Removes a task that is held back. Returns false if it has been sent or lost. */
    boolean withdraw(WorkerTask task) {
        return remove(task, false);
    }

    /** Adds a replica that has been loaded, or marks it as lost if the worker has died meanwhile. */
    void addReplica(RemoteReplica replica) {
        WorkerLoss loss;
        synchronized (this) {
            loss = death;
            if (loss == null) {
                replicas.add(replica);
                return;
            }
        }
        replica.lose(String.valueOf(loss.getMessage()));
    }

    /** Call this before the replica's unload is sent. Returns false if it has been lost. */
    synchronized boolean removeReplica(RemoteReplica replica) {
        return replicas.remove(replica) && unloading.add(replica);
    }

    synchronized void unloaded(RemoteReplica replica) {
        unloading.remove(replica);
    }

    /** The replica that a pool's worker is unloading. Empty while that may be waiting for the replica's last run. */
    synchronized Optional<RemoteReplica> currentUnload() {
        return unloading.stream()
                .findFirst()
                .filter(replica -> runsInFlight().stream().noneMatch(run -> run.replica.equals(replica)));
    }

    /** The load that a pool's worker is doing, if any. */
    synchronized Optional<RemoteLoad> currentLoad() {
        return loadsAmong(gate.inFlight()).findFirst();
    }

    /** Ends the loads that have not been sent, so that they can go to other workers. */
    void giveBackLoads() {
        List<WorkerTask> heldBack;
        synchronized (this) {
            heldBack = gate.heldBack();
        }
        loadsAmong(heldBack).forEach(RemoteLoad::giveBack);
    }

    /** Whether it has been sent a run or a load that has not ended. */
    synchronized boolean isBusy() {
        return !gate.inFlight().isEmpty();
    }

    /** The run that a pool's worker has been computing for the longest, if any. */
    Optional<RemoteRun> oldestRun() {
        return runsInFlight().stream().findFirst();
    }

    /** Finds a run that has taken longer than its model allows, among those that a heartbeat lists as computing. */
    Optional<RemoteRun> findOverdue(List<Long> computing, long now) {
        return runsInFlight().stream()
                .filter(run -> computing.contains(run.id) && run.isOverdue(now))
                .findFirst();
    }

    /** Reports the process's end to its replicas and then its tasks. A crash with a proven cause raises the epoch. */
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
            sendOrFail(task, task::send);
        }
    }

    private void recallStaleRuns() {
        recallScheduled.set(false);
        long stale = timers.nanoTime() - MAX_WAIT_AHEAD_NANOS;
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

    private static Stream<RemoteLoad> loadsAmong(List<WorkerTask> tasks) {
        return tasks.stream().filter(RemoteLoad.class::isInstance).map(RemoteLoad.class::cast);
    }

    private void sendReleased() {
        List<WorkerTask> released;
        synchronized (this) {
            released = release(timers.nanoTime());
        }
        send(released);
    }

    /**
     * Holds everything back once the link has closed, so that a task is not suspected of a death that came before it.
     */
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
