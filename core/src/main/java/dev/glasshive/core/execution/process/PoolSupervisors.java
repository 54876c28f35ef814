package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileStamp;
import dev.glasshive.common.RunFolder;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.execution.PoolStarter;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.time.Timers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The supervisors of all pools, and the rules for adding and stopping them. It changes only on the supervisors' thread. */
final class PoolSupervisors implements PoolStarter {
    private static final Logger LOG = LoggerFactory.getLogger(PoolSupervisors.class);

    /** A pool without a model waits this long for the next, since an interpreter takes seconds to start. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(30);

    private final WorkerProcesses shared;
    private final Optional<PackedEnvironments> environments;
    private final int firstId;

    /** One whose first process has not started belongs to no pool, and is used again. */
    private final List<Supervisor> supervisors = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private boolean closed;

    /** The pools that count against the limit on interpreters, the least recently asked for first. */
    private final Map<WorkerPool, Usage> usages = new LinkedHashMap<>();

    private static final class Usage {
        final WorkerPool pool;

        /** Completes when the pool whose place this one has taken has stopped. */
        final CompletableFuture<?> room;

        final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

        /** The replicas that the pool holds, or that are on their way to it. */
        int users;

        long idlePeriods;
        Timers.Alarm idleAlarm = () -> {};

        Usage(WorkerPool pool, CompletableFuture<?> room) {
            this.pool = pool;
            this.room = room;
        }
    }

    PoolSupervisors(WorkerProcesses shared, RunFolder folder, int firstId) {
        this.environments =
                shared.settings.workers().python().map(any -> new PackedEnvironments(folder, shared.timers));
        this.shared = shared;
        this.firstId = firstId;
    }

    @Override
    public CompletableFuture<Path> unpack(Path tarball, FileStamp stamp, CompletableFuture<?> ended) {
        return environments.orElseThrow().interpreterOf(tarball, stamp, ended);
    }

    @Override
    public CompletableFuture<?> provide(
            WorkerPool pool, ModelSource source, Demand.Need need, CompletableFuture<?> ended) {
        return CompletableFuture.supplyAsync(() -> enter(pool, ended), shared.supervisorThread)
                .thenCompose(room -> room)
                .thenComposeAsync(ready -> choose(pool, source, need), shared.supervisorThread);
    }

    Stream<Supervisor> inUse() {
        return supervisors.stream().filter(supervisor -> supervisor.pool().isPresent());
    }

    /** No worker is added, and nothing is unpacked, after this has returned. */
    void close() {
        synchronized (this) {
            closed = true;
        }
        environments.ifPresent(PackedEnvironments::close);
    }

    /** Counts a user of the pool. The future completes when the pool may start workers. */
    private CompletableFuture<?> enter(WorkerPool pool, CompletableFuture<?> ended) {
        Usage known = usages.remove(pool);
        CompletableFuture<?> room = CompletableFuture.completedFuture(true);
        if (known == null && usages.size() >= WorkerSettings.MAX_INTERPRETERS) {
            Optional<Usage> idle =
                    usages.values().stream().filter(each -> each.users == 0).findFirst();
            if (idle.isEmpty()) {
                return CompletableFuture.failedFuture(
                        new ModelException("it needs an interpreter of its own, and a server runs at most "
                                + WorkerSettings.MAX_INTERPRETERS + " different ones"));
            }
            room = stop(idle.get());
        }
        Usage usage = known == null ? new Usage(pool, room) : known;
        if (known == null) {
            environments.ifPresent(all -> all.keep(pool.interpreter(), usage.stopped));
        }
        usages.put(pool, usage);
        usage.users++;
        usage.idleAlarm.cancel();
        ended.whenCompleteAsync((done, failure) -> leave(usage), shared.supervisorThread);
        return usage.room;
    }

    private void leave(Usage usage) {
        if (--usage.users > 0) {
            return;
        }
        if (membersOf(usage.pool).isEmpty()) {
            stop(usage);
            return;
        }
        long period = ++usage.idlePeriods;
        usage.idleAlarm = shared.timers.after(
                IDLE_TIMEOUT.toNanos(),
                () -> shared.supervisorThread.execute(() -> {
                    if (usage.users == 0 && usage.idlePeriods == period && usage.equals(usages.get(usage.pool))) {
                        stop(usage);
                    }
                }));
    }

    private CompletableFuture<?> stop(Usage usage) {
        usages.remove(usage.pool);
        usage.idleAlarm.cancel();
        List<Supervisor> members = membersOf(usage.pool);
        if (!members.isEmpty()) {
            LOG.info("the workers of {} stop, because they have no model", usage.pool.interpreter());
        }
        return CompletableFuture.allOf(
                        members.stream().map(Supervisor::leavePool).toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> usage.stopped.complete(true));
    }

    private List<Supervisor> membersOf(WorkerPool pool) {
        return supervisors.stream().filter(each -> each.isMemberOf(pool)).toList();
    }

    private synchronized CompletableFuture<Boolean> choose(WorkerPool pool, ModelSource source, Demand.Need need) {
        if (closed) {
            return CompletableFuture.failedFuture(new ModelException("the server is shutting down"));
        }
        List<Supervisor> members = membersOf(pool);
        if (members.stream()
                .filter(each -> !each.isSilent())
                .flatMap(each -> each.worker().stream())
                .anyMatch(each -> suits(each, source, need))) {
            return CompletableFuture.completedFuture(true);
        }
        List<Supervisor> down =
                members.stream().filter(each -> each.worker().isEmpty()).toList();
        // The pause after repeated crashes would hold up the models that did not cause them.
        if (members.size() < pool.size() && down.stream().allMatch(Supervisor::isPausing)) {
            return unused().startIn(pool);
        }
        if (down.isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        return CompletableFuture.anyOf(down.stream().map(Supervisor::nextStart).toArray(CompletableFuture<?>[]::new))
                .thenApply(started -> true);
    }

    /** A backlog is not helped by a replica on a worker that is busy too. */
    private static boolean suits(RemoteWorker worker, ModelSource source, Demand.Need need) {
        return switch (need) {
            case FIRST -> true;
            case REPLICA -> !holds(worker, source);
            case BACKLOG -> worker.runs() == 0 && !holds(worker, source);
        };
    }

    private static boolean holds(RemoteWorker worker, ModelSource source) {
        return worker.models().stream()
                .anyMatch(held ->
                        held.name().equals(source.name()) && held.versionName().equals(source.versionName()));
    }

    private Supervisor unused() {
        for (Supervisor supervisor : supervisors) {
            if (supervisor.pool().isEmpty()) {
                return supervisor;
            }
        }
        Supervisor added = new Supervisor(firstId + supervisors.size(), shared);
        supervisors.add(added);
        return added;
    }
}
