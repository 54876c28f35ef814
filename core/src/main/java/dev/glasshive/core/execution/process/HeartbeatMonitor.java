package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Values;
import dev.glasshive.core.execution.WorkerEvents;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.WorkerStatus;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.wire.Headers.Heartbeat;
import dev.glasshive.worker.link.wire.Headers.Observed;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks one worker process for a heartbeat each second, merges the metrics in the reply, and kills the process if it
 * hangs, one of its runs does not end, or it is a pool's and has outgrown its models or is stuck in an unload.
 */
final class HeartbeatMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(HeartbeatMonitor.class);
    private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A heartbeat's call has in effect no timeout, because {@link #missedIntervals} detects a hang. */
    private static final long CALL_NANOS = TimeUnit.DAYS.toNanos(2);

    /** After this many checks without work, a JVM worker is asked at only one check in {@link #IDLE_STRIDE}. */
    private static final int IDLE_CHECKS = 10;

    private static final int IDLE_STRIDE = 5;

    private final Peer peer;
    private final RemoteWorker worker;
    private final ChildProcess process;
    private final Consumer<byte[]> reports;
    private final Consumer<List<Observed>> observations;
    private final WorkerEvents events;
    private final ExcessLimit excessLimit;
    private final long startNanos;

    /** A hang is measured in intervals and not in time, so that a server that was itself paused blames no worker. */
    private final AtomicInteger missedIntervals = new AtomicInteger();

    /** The CPU time at the last heartbeat of a pool's worker, which sends no report of metrics. */
    private final AtomicLong cpuNanos = new AtomicLong();

    /** The unload that the last heartbeat found, and how many in a row have found it. */
    @GuardedBy("this")
    private Optional<RemoteReplica> unload = Optional.empty();

    @GuardedBy("this")
    private int unloadHeartbeats;

    @GuardedBy("this")
    private boolean reportedStalled;

    @GuardedBy("this")
    private long lastTaskId;

    @GuardedBy("this")
    private long idleChecks;

    private volatile boolean hadExcess;
    private volatile boolean hadGrowth;
    private volatile boolean awaitingReply;
    private volatile boolean replyIsLate;
    private volatile WorkerStatus.ProcessStats stats = WorkerStatus.ProcessStats.NONE;

    /** {@code reports} and {@code observations} are given the worker's metrics on an event loop, so they must not block. */
    HeartbeatMonitor(
            Peer peer,
            RemoteWorker worker,
            ChildProcess process,
            Consumer<byte[]> reports,
            Consumer<List<Observed>> observations,
            WorkerEvents events,
            ExcessLimit excessLimit) {
        this.excessLimit = excessLimit;
        this.startNanos = worker.timers.nanoTime();
        this.events = events;
        this.peer = peer;
        this.worker = worker;
        this.process = process;
        this.reports = reports;
        this.observations = observations;
    }

    WorkerStatus.ProcessStats stats() {
        return stats;
    }

    /** Whether the worker should get no loads: it has missed a heartbeat, or they would wait behind a slow one. */
    synchronized boolean isStalled() {
        return reportedStalled;
    }

    /** Checks on the worker now, and then once an interval until the process has ended. */
    void start() {
        check();
        Timers.Alarm series = worker.timers.every(INTERVAL_NANOS, Runnable::run, this::check);
        process.exit().whenComplete((exit, failure) -> series.cancel());
    }

    /** Heartbeats would be most of an idle server's CPU time. Python code may have threads that work between runs. */
    private synchronized boolean maySkipCheck() {
        long taskId = worker.lastId();
        boolean idle = taskId == lastTaskId
                && !awaitingReply
                && !hadExcess
                && worker.pool().isEmpty()
                && !worker.isBusy();
        lastTaskId = taskId;
        idleChecks = idle ? idleChecks + 1 : 0;
        return idleChecks > IDLE_CHECKS && idleChecks % IDLE_STRIDE != 0;
    }

    private void check() {
        if (maySkipCheck()) {
            return;
        }
        replyIsLate = awaitingReply;
        if (!replyIsLate) {
            awaitingReply = true;
            peer.call(Link.HEARTBEAT, Message.EMPTY, CALL_NANOS).reply().whenComplete((message, failure) -> {
                missedIntervals.set(0);
                replyIsLate = false;
                reportStall();
                awaitingReply = false;
                if (failure == null) {
                    onHeartbeat(message);
                }
            });
        } else if (worker.pool().isPresent() && worker.isBusy()) {
            // Native code can hold the interpreter's lock, and with it the heartbeat, for a whole run or load.
            // -1 also leaves out the interval in which the work ends, which may be just before the next check.
            missedIntervals.set(-1);
            reportStall();
            worker.oldestRun()
                    .filter(run -> run.isOverdue(worker.timers.nanoTime()))
                    .ifPresent(this::endSilent);
        } else if (missedIntervals.incrementAndGet() * INTERVAL_NANOS >= worker.grace.toNanos()) {
            process.kill(new ChildProcess.Exit(
                    "hung, and was killed after " + Values.formatDuration(worker.grace) + " (--worker-grace)",
                    WorkerLoss.Involvement.KILL));
        } else {
            reportStall();
        }
    }

    private void reportStall() {
        boolean slowLoad = worker.pool()
                .flatMap(pool -> worker.currentLoad())
                .filter(load -> load.hasTaken(worker.grace, worker.timers.nanoTime()))
                .isPresent();
        synchronized (this) {
            boolean stalled = slowLoad || replyIsLate;
            if (stalled != reportedStalled) {
                reportedStalled = stalled;
                events.silent(worker, stalled);
            }
        }
        if (slowLoad) {
            worker.giveBackLoads();
        }
    }

    private void onHeartbeat(Message message) {
        Heartbeat heartbeat;
        try {
            heartbeat = Heartbeat.parseFrom(message.part(0));
        } catch (IOException e) {
            LOG.error("worker {} has a heartbeat that cannot be read", worker.id(), e);
            return;
        }
        Map<String, Double> agent = new LinkedHashMap<>();
        for (int i = 0; i < heartbeat.getAgentKeysCount(); i++) {
            agent.put(heartbeat.getAgentKeys(i), heartbeat.getAgentValues(i));
        }
        if (worker.pool().isPresent()) {
            agent.put("agent.thread_pool_size", (double) WorkerPool.SLOTS);
            agent.put("agent.num_idle_threads", Math.max(0.0, WorkerPool.SLOTS - heartbeat.getRunsCount()));
        }
        stats = new WorkerStatus.ProcessStats(
                heartbeat.getRssBytes(),
                heartbeat.getCpuNanos() / 1e9,
                heartbeat.getGcPauseNanos() / 1e9,
                heartbeat.getLocalQueue(),
                agent);
        long excess = heartbeat.getExcessBytes() + chargeGrowth(heartbeat.getGrownBytesMap());
        hadExcess = excess > 0;
        events.measured(worker, excess);
        if (worker.pool().isEmpty()) {
            reports.accept(message.part(1).array());
        } else {
            worker.meters.computed(Math.max(0, heartbeat.getCpuNanos() - cpuNanos.getAndSet(heartbeat.getCpuNanos())));
            if (heartbeat.getObservedCount() > 0) {
                observations.accept(heartbeat.getObservedList());
            }
            endIfOutgrown(excess);
            endIfUnloadIsStuck(worker.currentUnload());
        }
        worker.findOverdue(heartbeat.getRunsList(), worker.timers.nanoTime()).ifPresent(this::endOverdue);
    }

    /** Tells each replica what its runs have kept, and returns the bytes that are charged to none. */
    private long chargeGrowth(Map<Long, Long> byReplica) {
        List<RemoteReplica> affected = byReplica.isEmpty() && !hadGrowth ? List.of() : worker.replicas();
        hadGrowth = !byReplica.isEmpty();
        return affected.stream()
                .mapToLong(replica -> replica.grown(byReplica.getOrDefault(replica.id, 0L)))
                .sum();
    }

    private void endIfOutgrown(long excessBytes) {
        if (excessLimit.isPassedBy(excessBytes, worker.isBusy())) {
            excessLimit.replacedAfter(worker.timers.nanoTime() - startNanos);
            process.kill(new ChildProcess.Exit(
                    "was ended, because it held " + (excessBytes >> 20) + "m that its models do not explain",
                    WorkerLoss.Involvement.NONE));
        }
    }

    /** Later unloads wait behind it, and loads wait for their memory. Only answered heartbeats count, as for a hang. */
    private synchronized void endIfUnloadIsStuck(Optional<RemoteReplica> current) {
        unloadHeartbeats = current.isPresent() && current.equals(unload) ? unloadHeartbeats + 1 : 0;
        unload = current;
        if (unloadHeartbeats * INTERVAL_NANOS >= worker.grace.toNanos()) {
            process.kill(new ChildProcess.Exit(
                    "was killed, because the unload of "
                            + current.orElseThrow().source().title() + " took more than "
                            + Values.formatDuration(worker.grace) + " (--worker-grace)",
                    WorkerLoss.Involvement.NONE));
        }
    }

    /** The run may not even have begun, if a load or an unload has the interpreter's lock. */
    private void endSilent(RemoteRun run) {
        worker.currentLoad()
                .map(load -> "the load of " + load.source().title())
                .or(() -> worker.currentUnload()
                        .map(replica -> "the unload of " + replica.source().title()))
                .ifPresentOrElse(
                        other -> process.kill(new ChildProcess.Exit(
                                "hung during " + other + ", and was killed when a run of "
                                        + run.replica.source().title() + " was overdue",
                                WorkerLoss.Involvement.KILL)),
                        () -> endOverdue(run));
    }

    private void endOverdue(RemoteRun run) {
        process.kill(new ChildProcess.Exit(
                "was killed, because a run of " + run.replica.source().title() + " outlasted its timeout of "
                        + Values.formatDuration(run.replica.timeout()) + " by more than --worker-grace",
                WorkerLoss.Involvement.NONE));
    }
}
