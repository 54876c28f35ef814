package dev.glasshive.core.execution.process;

import dev.glasshive.common.Failures;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.TempFolder;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.WorkerStatus;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.metrics.WorkerMetrics;
import dev.glasshive.core.observe.metrics.WorkerState;
import dev.glasshive.inference.ModelException;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.WorkerArguments;
import dev.glasshive.worker.link.wire.Headers.Observed;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a process running for one worker id. Its fields change only on the supervisors' thread. */
final class Supervisor implements QueueMeter.Probe {
    private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
    private static final Duration START_TIMEOUT = Duration.ofSeconds(60);

    private final int id;
    private final WorkerProcesses shared;
    private final WorkerMetrics.Meters meters;
    private final ExcessLimit excessLimit;
    private final AtomicLong restarts = new AtomicLong();
    private RestartDelay restartDelay = new RestartDelay();
    private boolean hasBeenReady;
    private long incarnation;
    private long readySince;
    private boolean stopped;
    private boolean pausing;

    /** Set from a call of {@link #leavePool} until the process has exited. */
    private @Nullable CompletableFuture<Boolean> leaving;

    // Any thread may read these.
    private volatile WorkerState state = WorkerState.STARTING;
    private volatile CompletableFuture<Boolean> nextStart = new CompletableFuture<>();
    private volatile @Nullable WorkerPool pool;
    private volatile @Nullable ChildProcess process;
    private volatile @Nullable RemoteWorker worker;
    private volatile @Nullable HeartbeatMonitor heartbeat;
    private volatile String lastExit = "";
    private volatile boolean failing;

    Supervisor(int id, WorkerProcesses shared) {
        this.id = id;
        this.shared = shared;
        this.excessLimit = new ExcessLimit(
                shared.settings.residency().memory(), shared.settings.workers().pythonWorkers());
        boolean isJvm = id < shared.settings.workers().count();
        this.meters = shared.telemetry.workers().open(id, this, () -> isJvm || pool != null ? state : null);
        if (!isJvm) {
            meters.watch(() -> (double) stats().rssBytes(), () -> stats().localQueue());
        }
    }

    CompletableFuture<?> start() {
        CompletableFuture<?> started = nextStart;
        shared.supervisorThread.execute(this::spawn);
        return started;
    }

    /** As {@link #start}, on the supervisors' thread. If the process does not start, this leaves the pool again. */
    CompletableFuture<Boolean> startIn(WorkerPool chosen) {
        CompletableFuture<Boolean> started = nextStart;
        pool = chosen;
        lastExit = "";
        spawn();
        return started;
    }

    /** Ends the process, on the supervisors' thread. When the future completes, this may start in any pool. */
    CompletableFuture<?> leavePool() {
        CompletableFuture<Boolean> left = new CompletableFuture<>();
        leaving = left;
        ChildProcess last = process;
        if (last == null) {
            endLeaving(left);
        } else {
            last.kill(new ChildProcess.Exit(
                    "was stopped, because its interpreter has no model", WorkerLoss.Involvement.NONE));
        }
        return left;
    }

    /** Call this on the supervisors' thread. */
    boolean isMemberOf(WorkerPool other) {
        return leaving == null && other.equals(pool);
    }

    /** Whether the next start is put off, because processes keep dying. Call this on the supervisors' thread. */
    boolean isPausing() {
        return pausing;
    }

    /** Completes when a process next becomes ready, or fails with a {@link ModelException} if it does not. */
    CompletableFuture<Boolean> nextStart() {
        return nextStart;
    }

    Optional<WorkerPool> pool() {
        return Optional.ofNullable(pool);
    }

    boolean isSilent() {
        return Optional.ofNullable(heartbeat)
                .filter(HeartbeatMonitor::isStalled)
                .isPresent();
    }

    /** Empty unless a process is ready. */
    Optional<RemoteWorker> worker() {
        return Optional.ofNullable(worker);
    }

    /** Kills the process for good. The future completes when it has exited. */
    CompletableFuture<?> stop() {
        return CompletableFuture.runAsync(() -> stopped = true, shared.supervisorThread)
                .thenCompose(done -> {
                    ChildProcess last = process;
                    if (last == null) {
                        return CompletableFuture.completedFuture(null);
                    }
                    last.kill();
                    return last.exit();
                });
    }

    /** Why the last process did not start, or empty if it did. */
    Optional<String> failure() {
        return failing ? Optional.of("worker " + id + " " + lastExit) : Optional.empty();
    }

    WorkerStatus status() {
        return new WorkerStatus(
                id,
                pool(),
                state,
                Stream.ofNullable(process).mapToLong(ChildProcess::pid).findAny(),
                Optional.ofNullable(worker).map(RemoteWorker::models).orElse(List.of()),
                depth(),
                restarts.get(),
                lastExit,
                stats());
    }

    @Override
    public int depth() {
        return Optional.ofNullable(worker).map(RemoteWorker::depth).orElse(0);
    }

    @Override
    public OptionalLong oldestArrivalNanos() {
        return Optional.ofNullable(worker).map(RemoteWorker::oldestArrivalNanos).orElse(OptionalLong.empty());
    }

    private WorkerStatus.ProcessStats stats() {
        return Optional.ofNullable(heartbeat).map(HeartbeatMonitor::stats).orElse(WorkerStatus.ProcessStats.NONE);
    }

    private void spawn() {
        if (stopped) {
            return;
        }
        incarnation++;
        pausing = false;
        if (hasBeenReady) {
            restarts.incrementAndGet();
            meters.restarted();
        }
        state = WorkerState.STARTING;
        WorkerArguments arguments;
        ChildProcess child;
        try {
            arguments = shared.prepare(id);
            ProcessBuilder command = shared.command(arguments, pool());
            command.environment().put("TMPDIR", arguments.folder().toString());
            child = new ChildProcess(id, command, pool == null);
        } catch (IOException | ModelException e) {
            replace(new ChildProcess.Exit(
                    "could not be started: " + Failures.describe(e) + TempFolder.hintIfFull(),
                    WorkerLoss.Involvement.NONE));
            return;
        }
        process = child;
        Timers.Alarm limit = shared.timers.after(
                START_TIMEOUT.toNanos(),
                () -> child.kill(new ChildProcess.Exit(
                        "did not start within " + Values.formatDuration(START_TIMEOUT), WorkerLoss.Involvement.NONE)));
        child.ready().thenRun(() -> connect(child, arguments, limit));
        child.exit()
                .thenAcceptAsync(
                        exit -> {
                            limit.cancel();
                            replace(exit);
                            RunFolder.delete(arguments.folder());
                        },
                        shared.supervisorThread);
    }

    private void connect(ChildProcess child, WorkerArguments arguments, Timers.Alarm limit) {
        String name = Link.nameOf(id);
        shared.work
                .connect(name, arguments.socket(Link.WORK_SOCKET))
                .thenAcceptBothAsync(
                        shared.heartbeats.connect(name, arguments.socket(Link.HEARTBEAT_SOCKET)),
                        (work, heartbeats) -> {
                            limit.cancel();
                            if (child == process) {
                                begin(child, work, heartbeats);
                            }
                        },
                        shared.supervisorThread)
                .whenComplete((begun, failure) -> {
                    if (failure != null) {
                        child.kill(new ChildProcess.Exit(
                                "could not be reached: "
                                        + RpcException.of(failure).getMessage(),
                                WorkerLoss.Involvement.NONE));
                    }
                });
    }

    private void begin(ChildProcess child, Peer work, Peer heartbeats) {
        ServerSettings settings = shared.settings;
        RemoteWorker started = new RemoteWorker(
                id,
                pool(),
                work,
                pool == null ? settings.threads() : WorkerPool.SLOTS,
                settings.timeout(),
                settings.workers().grace(),
                shared.timers,
                meters,
                child::kill);
        long number = incarnation;
        // Merging can wait for a scrape, so it runs in the background.
        Consumer<byte[]> reports = report ->
                shared.background.execute(() -> shared.telemetry.merger().merge(Link.nameOf(id), number, report));
        Consumer<List<Observed>> observations =
                all -> shared.background.execute(() -> all.forEach(shared.telemetry.observed()::add));
        HeartbeatMonitor monitor =
                new HeartbeatMonitor(heartbeats, started, child, reports, observations, shared.events, excessLimit);
        CompletableFuture.anyOf(work.closed(), heartbeats.closed()).thenRun(child::kill);
        worker = started;
        heartbeat = monitor;
        readySince = shared.timers.nanoTime();
        failing = false;
        state = WorkerState.READY;
        shared.events.up(started);
        monitor.start();
        shared.outageListener.run();
        if (hasBeenReady) {
            LOG.info("worker {} is ready again, as process {}", id, child.pid());
        } else {
            pool().ifPresent(own -> LOG.info("worker {} runs {}, as process {}", id, own.interpreter(), child.pid()));
        }
        hasBeenReady = true;
        takeNextStart().complete(true);
    }

    private CompletableFuture<Boolean> takeNextStart() {
        CompletableFuture<Boolean> due = nextStart;
        nextStart = new CompletableFuture<>();
        return due;
    }

    private void replace(ChildProcess.Exit exit) {
        RemoteWorker old = worker;
        worker = null;
        process = null;
        heartbeat = null;
        lastExit = exit.how();
        failing = old == null;
        state = WorkerState.BACKOFF;
        if (old == null) {
            String who =
                    pool().map(own -> "its interpreter " + own.interpreter()).orElse("worker " + id);
            pool = hasBeenReady ? pool : null;
            takeNextStart().completeExceptionally(new ModelException(who + " " + exit.how()));
        }
        // If the very first process fails, so does the server's start or the load that asked for it, with no retry.
        if (hasBeenReady && !stopped && leaving == null) {
            long delay = restartDelay.nanosAfter(old == null ? 0 : shared.timers.nanoTime() - readySince);
            LOG.error(
                    "worker {} {}; it is replaced {}",
                    id,
                    exit.how(),
                    delay == 0 ? "now" : "in " + Values.formatDuration(Duration.ofNanos(delay)));
            if (old != null) {
                shared.telemetry
                        .historyBudget()
                        .marks()
                        .add(Mark.Kind.WORKER_DEATH, null, "Worker " + id + " " + exit.how() + ".");
            }
            pausing = delay > 0;
            long ended = incarnation;
            shared.timers.after(
                    delay,
                    () -> shared.supervisorThread.execute(() -> {
                        if (incarnation == ended) {
                            spawn();
                        }
                    }));
        }
        if (old != null) {
            shared.events.down(old);
            old.lose(exit, shared.crashEpoch);
        }
        shared.telemetry.merger().retire(Link.nameOf(id), incarnation);
        shared.outageListener.run();
        if (leaving != null) {
            endLeaving(leaving);
        }
    }

    private void endLeaving(CompletableFuture<Boolean> left) {
        // This cancels a restart that is due.
        incarnation++;
        leaving = null;
        pool = null;
        hasBeenReady = false;
        failing = false;
        restarts.set(0);
        restartDelay = new RestartDelay();
        shared.events.removed(id);
        left.complete(true);
    }
}
