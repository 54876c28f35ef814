package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.execution.PoolStarter;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.plugin.Demand;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;

/** The supervisors of all pools, and the rule for adding one. It changes only on the supervisors' thread. */
final class PoolSupervisors implements PoolStarter {
    private final WorkerProcesses shared;
    private final int firstId;

    /** One whose first process has not started belongs to no pool, and is used again. */
    private final List<Supervisor> supervisors = new CopyOnWriteArrayList<>();

    @GuardedBy("this")
    private boolean closed;

    PoolSupervisors(WorkerProcesses shared, int firstId) {
        this.shared = shared;
        this.firstId = firstId;
    }

    @Override
    public CompletableFuture<?> provide(WorkerPool pool, ModelSource source, Demand.Need need) {
        return CompletableFuture.supplyAsync(() -> choose(pool, source, need), shared.supervisorThread)
                .thenCompose(Function.identity());
    }

    Stream<Supervisor> inUse() {
        return supervisors.stream().filter(supervisor -> supervisor.pool().isPresent());
    }

    /** No worker is added after this has returned. */
    synchronized void close() {
        closed = true;
    }

    private synchronized CompletableFuture<Boolean> choose(WorkerPool pool, ModelSource source, Demand.Need need) {
        if (closed) {
            return CompletableFuture.failedFuture(new ModelException("the server is shutting down"));
        }
        List<Supervisor> members =
                inUse().filter(each -> each.pool().equals(Optional.of(pool))).toList();
        if (members.stream()
                .filter(each -> !each.isSilent())
                .flatMap(each -> each.worker().stream())
                .anyMatch(each -> suits(each, source, need))) {
            return CompletableFuture.completedFuture(true);
        }
        for (Supervisor member : members) {
            if (member.worker().isEmpty()) {
                return member.nextStart();
            }
        }
        if (members.size() >= pool.size()) {
            return CompletableFuture.completedFuture(true);
        }
        if (members.isEmpty() && inUse().map(Supervisor::pool).distinct().count() >= WorkerSettings.MAX_INTERPRETERS) {
            return CompletableFuture.failedFuture(
                    new ModelException("it needs an interpreter of its own, and a server runs at most "
                            + WorkerSettings.MAX_INTERPRETERS + " different ones"));
        }
        return unused().startIn(pool);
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
